// The operations beyond maps and views. Each gives a pending node, and has a file in this folder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ext/pararuby/graph/nodes/stencil_bounds.h"
#include "ext/pararuby/graph/plan/reduction.h"
#include "pararuby/v1/task.pb.h"

namespace pararuby::graph {

// `call` comes from bind, for a block that takes a neighbourhood of `source` in that shape, and
// then perhaps the index along each axis. `kept` has the result's dtype, and is needed if any edge
// is kept. Throws frontend::CompileError if the block may read any distance away.
NodePtr stencil(const NodePtr& source, const Shape& shape, Recipe call,
                SmallVector<Stencil::Edge, 3> edges, const NodePtr& kept,
                const ReadTable& read_table);

// The grouping of this and the next depends only on shapes and offsets.
//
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

// The sum of each element and all before it. With `heads`, an array of bools, the scan starts
// afresh at each true one. A sum that leaves its dtype faults at the site `blame`.
NodePtr cumsum(const NodePtr& values, const NodePtr& heads, std::uint32_t blame);

// A scan by a block, in one of two ways or in both. It is then regrouped up to the first fault, and
// goes on in order from there. The recipes come from bind, and have the same captures if any.
struct BlockScan {
  NodePtr leaves{};
  NodePtr heads{};  // as for cumsum
  Recipe combine{};

  NodePtr with_heads{};  // see InOrder::Layout
  Recipe step{};
  std::vector<std::int64_t> restarts{};  // some of the heads

  std::optional<Recipe> finish{};  // from a state to an element, if they differ
};

NodePtr scan(BlockScan ways);

// How many of the integers, of which there is at least one, equal each of 0...bins.
NodePtr count(const NodePtr& integers, std::int64_t bins);

// The elements in the order of Task.sort, which says what they may be. Of pairs only the second
// words are kept, since those hold the positions. A fault in any element is a fault in all. `name`
// is the user's call.
NodePtr sorted(const NodePtr& elements, std::string name);

// The bits of floats, as signed integers of the same width. Floats that are computed share them.
NodePtr bits_of(const NodePtr& floats);

// alpha * A * B + beta * C, where all have one float dtype and no size is 0. `c` is null if beta is
// 0. An operand that is a pending transposition is read as it lies. `name` is as the user called
// it.
NodePtr gemm(const NodePtr& a, const NodePtr& b, const NodePtr& c, const v1::Task::Matrices& sizes,
             std::string name);

// The X with A * X = B, all of float64, where A has that many rows, and not 0. `site` is blamed if
// A is singular.
NodePtr solve(const NodePtr& a, const NodePtr& b, std::int64_t rows, bool mixed,
              std::uint32_t site);

}  // namespace pararuby::graph
