#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ext/pararuby/graph/plan/reduction.h"

namespace pararuby::graph {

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

}  // namespace pararuby::graph
