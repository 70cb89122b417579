#pragma once

#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// Finds the values that are the same in all active lanes and the branches that they take together.
// With one lane, that is all of them. Runs after analyse_ranges.
void analyse_uniformity(Tree& tree, bool one_lane);

}  // namespace pararuby::codegen
