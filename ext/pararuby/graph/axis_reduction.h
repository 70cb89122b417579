// Reductions that give many values, each from a run of elements. The grouping depends only on
// shapes and offsets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ext/pararuby/graph/plan/reduction.h"

namespace pararuby::graph {

// The source, in that shape, without an axis that is not empty. A sum of integers that does not fit
// in 64 bits is blamed on `site`.
NodePtr reduce_axis(const NodePtr& source, const Shape& shape, std::size_t axis,
                    const Reduction& reduction, std::uint32_t site);

// One cut of an array into runs that follow each other.
struct Segmentation {
  NodePtr offsets;  // ascending integers, one more than there are runs
  Reach reach;      // of the runs
};

// One value for each run of the last level, which starts from its element of `init`. The first
// level cuts the source, and each other the runs of the one before, of which none may be empty.
// With one level, each run is folded in order, so its elements may have another type than `init`.
// They cut between rows of `width` elements, each of whose columns has runs of its own.
NodePtr reduce_segments(const NodePtr& source, std::int64_t width,
                        const std::vector<Segmentation>& levels, const Recipe& combiner,
                        const NodePtr& init);

}  // namespace pararuby::graph
