#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// Finds the vector work that a loop need not repeat. It runs last. Statements then point to each
// other, so the tree must not be copied unless it has one lane.
void find_loop_invariants(Tree& tree);

}  // namespace pararuby::ir
