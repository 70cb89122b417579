#pragma once

#include <optional>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// A fold's step with selections for its branches, where that costs less than branches that data
// decides. It computes every arm, so it may fault where the step does not; if it does not fault,
// its results are the step's. The first arguments are the state, one for each result.
std::optional<v1::Function> if_converted(const v1::Function& step);

}  // namespace pararuby::ir
