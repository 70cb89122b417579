#pragma once

#include <span>
#include <vector>

#include "ir/tree.h"

namespace pararuby::ir {

// Bounds every integer, from constants, dtypes and the conditions that lead to each place. The
// arguments may be anything unless their ranges are given.
void analyse_intervals(Tree& tree, const v1::Stage& stage,
                       std::span<const Interval> arguments = {});

// After analyse_intervals: one range for each result.
std::vector<Interval> ranges_of_results(const Tree& tree);

// The ranges of the arguments of a reduction's or a scan's `combine`, where each is a node that is
// at most so many levels above leaves in these ranges.
std::vector<Interval> ranges_of_children(const v1::Function& combine, const v1::Stage& stage,
                                         std::vector<Interval> leaves, int levels);

}  // namespace pararuby::ir
