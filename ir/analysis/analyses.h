// The analyses that annotate a Tree, in the order that they run. Each is in a file of its own.
#pragma once

#include <cstdint>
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

// Finds the values that are the same in all active lanes and the branches that they take together.
// With one lane, that is all of them. Runs after analyse_intervals.
void analyse_uniformity(Tree& tree, bool one_lane);

// Finds the vector work that a loop need not repeat. It runs last. Statements then point to each
// other, so the tree must not be copied unless it has one lane.
void find_loop_invariants(Tree& tree);

// Marks the loops whose turns can cost no more than so much in all, and adds that to the cost of
// the scopes around them. Returns whether there are no others. Runs after both analyses.
bool mark_short_loops(Tree& tree, std::int64_t most_cost);

}  // namespace pararuby::ir
