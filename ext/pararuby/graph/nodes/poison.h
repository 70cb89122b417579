#pragma once

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// The data of a barrier whose elements have no value from a fault on. `sound` has those before it,
// and is empty if there are none. The rest takes little memory, however long it is.
Stored spoiled(const Node& node, const cluster::Columns& sound, const Fault& fault,
               const cluster::Job& job);

}  // namespace pararuby::graph
