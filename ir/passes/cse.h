#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// Finds the indices and loads that were computed before. Runs after eliminate_dead_code.
void find_common_subexpressions(Tree& tree);

}  // namespace pararuby::ir
