#pragma once

#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// Removes the operations that neither a result nor a fault depends on. Runs after both analyses.
void remove_unused(Tree& tree);

}  // namespace pararuby::codegen
