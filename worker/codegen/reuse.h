#pragma once

#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// Finds the vector work that a loop need not repeat. It runs last, and the tree must not be copied
// afterwards.
void find_reuse(Tree& tree);

}  // namespace pararuby::codegen
