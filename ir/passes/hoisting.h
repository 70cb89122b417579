#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Loop-invariant code motion, for the loop over a run's groups. What is the same for all of them
// goes before an EACH_GROUP, and so does the bounds check of each NEIGHBOUR at a fixed offset.
// Faults come earlier then, so it is only for a speculative version.
Rewritten hoist_out_of_run(const Tree& tree);

}  // namespace pararuby::ir
