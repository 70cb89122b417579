#pragma once

#include <string>
#include <vector>

#include "ir/passes/pipeline.h"

namespace pararuby::cuda {

// Takes one of a stage's functions through the passes for a GPU, one lane wide.
ir::Pipeline optimise(const v1::Stage& stage, Role role, std::vector<ir::Interval> arguments = {});

// The IR after each of those, for all of the stage's functions.
std::string listing_of(const v1::Stage& stage);

}  // namespace pararuby::cuda
