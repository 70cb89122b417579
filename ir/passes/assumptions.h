// Passes for a speculative version of a function. It gives up, by a fault, where an assumption does
// not hold, and the general version must then be run.
#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Assumes that every IN_BAND is true, which leaves only the code for a stencil's interior.
Rewritten assume_interior(const Tree& tree);

// Assumes that the uniform integers that meet vectors, such as captured weights, lie within these
// bounds. The vectors may then fit narrow lanes.
Rewritten assume_small(const Tree& tree, Interval bounds);

}  // namespace pararuby::ir
