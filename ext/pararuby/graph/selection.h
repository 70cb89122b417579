// Work whose extent depends on the data. It is done at once, since a node needs its size.
#pragma once

#include <cstdint>
#include <optional>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

struct Selected {
  NodePtr node;
  std::optional<Fault> fault{};  // what stopped the search; the node then has what came before it
};

// The second members of those pairs whose first is true. With `enough`, it may stop once it has
// that many, and gives a fault in place of throwing it.
Selected select(const NodePtr& pairs, std::optional<std::int64_t> enough, const cluster::Job& job);

// The position of the first true element. Later ones are neither waited for nor able to fault.
std::optional<std::int64_t> find(const NodePtr& bools, const cluster::Job& job);

}  // namespace pararuby::graph
