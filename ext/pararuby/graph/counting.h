#pragma once

#include <cstdint>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// How many of the integers, of which there is at least one, equal each of 0...bins.
NodePtr count(const NodePtr& integers, std::int64_t bins);

}  // namespace pararuby::graph
