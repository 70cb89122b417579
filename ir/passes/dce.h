#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// Removes the operations that neither a result nor a fault depends on. Runs after both analyses.
void eliminate_dead_code(Tree& tree);

}  // namespace pararuby::ir
