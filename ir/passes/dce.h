#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Dead code elimination. It removes the operations that neither a result nor a fault depends on,
// and the checks that the ranges rule out.
Rewritten eliminate_dead_code(const Tree& tree);

}  // namespace pararuby::ir
