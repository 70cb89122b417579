#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Gives a fold's step selections for its branches, where that costs less than branches that data
// decides. It computes every arm, so it is only for a speculative version. The first arguments are
// the state, one for each result.
Rewritten convert_branches(const Tree& step);

}  // namespace pararuby::ir
