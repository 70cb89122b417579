// Ways to deal out a job's elements in advance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/interval_set.h"
#include "support/split/splitter.h"

namespace pararuby::split {

// Some elements, and the position among the members of the one that gets them.
struct Deal {
  IndexRange elements;
  std::size_t member = 0;
};

// In order, with no gaps.
using Deals = std::vector<Deal>;

// For each member, the elements whose inputs it holds.
using Placement = std::vector<IndexSet>;

// Adds to the last deal if that is the same member's.
void append(Deals& deals, Deal deal);

// Where a range ends if it stops at the first cut within it. The cuts are in order.
std::int64_t end_at_cut(IndexRange elements, std::span<const std::int64_t> cuts);

// One range for each member, in proportion to its weight. They meet at multiples of the grain.
Deals deal_by_weight(IndexRange elements, std::span<const double> weights,
                     std::int64_t grain = Splitter::kFinestGrain);
// The same elements, but each goes to a member that holds it, if there is one.
Deals deal_to_holders(const Deals& preferred, const Placement& placement);
// The same elements, but no deal ends between two cuts.
Deals deal_at_cuts(const Deals& preferred, std::span<const std::int64_t> cuts);

}  // namespace pararuby::split
