#pragma once

#include <span>
#include <vector>

#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// Bounds every integer, from constants, dtypes and the conditions that lead to each place. The
// arguments may be anything unless their ranges are given.
void analyse_ranges(Tree& tree, const v1::Stage& stage, std::span<const Range> arguments = {});

// After analyse_ranges: one range for each result.
std::vector<Range> ranges_of_results(const Tree& tree);

// The ranges of the arguments of a reduction's or a scan's `combine`, where each is a node that is
// at most so many levels above leaves in these ranges.
std::vector<Range> ranges_of_children(const v1::Function& combine, const v1::Stage& stage,
                                      std::vector<Range> leaves, int levels);

}  // namespace pararuby::codegen
