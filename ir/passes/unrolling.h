#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Writes out each turn of the loops that constants end, as long as the function grows by no more
// than about so many instructions.
Rewritten unroll_loops(const Tree& tree, int most_growth);

}  // namespace pararuby::ir
