#pragma once

#include <span>

#include "ir/tree.h"

namespace pararuby::ir {

// The analyses and clean-ups that every function gets before a CPU's code is written for it.
Tree analyse_for_cpu(const v1::Function& function, const v1::Stage& stage, bool one_lane,
                     std::span<const Interval> arguments = {});
Tree analyse_for_cpu(Tree tree, const v1::Stage& stage, bool one_lane,
                     std::span<const Interval> arguments);

}  // namespace pararuby::ir
