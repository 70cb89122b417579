// Where a pass's data lies, and ways to deal out its elements in advance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ext/pararuby/cluster/task.h"
#include "ext/pararuby/cluster/worker_set.h"
#include "support/interval_set.h"

namespace pararuby::cluster {

// Some elements, and the position among the members of the one that gets them.
struct Deal {
  IndexRange elements;
  std::size_t member = 0;
};

// In order, with no gaps.
using Deals = std::vector<Deal>;

// For each member, the elements for which it holds the pass's newest input.
using Placement = std::vector<IndexSet>;

Placement placement_of(const Pass& pass, IndexRange elements, const Members& members);
// What an element reads that would have to be sent to a worker that lacks it.
double bytes_per_element(const Pass& pass);

// Adds to the last deal if that is the same member's.
void append(Deals& deals, Deal deal);

// One range for each member, in proportion to its weight.
Deals deal_by_weight(IndexRange elements, std::span<const double> weights);
// The same elements, but each goes to a member that holds it, if there is one.
Deals deal_to_holders(const Deals& preferred, const Placement& placement);
// The same elements, but no deal ends between two cuts.
Deals deal_at_cuts(const Deals& preferred, std::span<const std::int64_t> cuts);
// For tests: pieces whose lengths and members follow from their numbers, which begin at `first`.
Deals deal_unevenly(IndexRange elements, std::size_t pieces, std::size_t members,
                    std::uint64_t first);

}  // namespace pararuby::cluster
