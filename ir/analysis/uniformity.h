#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// Finds the values that are the same in all active lanes and the branches that they take together.
// With one lane, that is all of them. Runs after analyse_intervals.
void analyse_uniformity(Tree& tree, bool one_lane);

}  // namespace pararuby::ir
