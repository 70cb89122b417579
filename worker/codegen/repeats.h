#pragma once

#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// Finds the indices and loads that were computed before. Runs after remove_unused.
void find_repeats(Tree& tree);

}  // namespace pararuby::codegen
