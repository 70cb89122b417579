#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// Finds the vector work that a loop need not repeat. It runs last, and the tree must not be copied
// afterwards.
void find_loop_invariants(Tree& tree);

}  // namespace pararuby::ir
