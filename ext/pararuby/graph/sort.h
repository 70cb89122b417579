// The two operations that all ordering is written on.
#pragma once

#include <string>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// The elements in the order of Task.sort, which says what they may be. Of pairs only the second
// words are kept, since those hold the positions. A fault in any element is a fault in all. `name`
// is the user's call.
NodePtr sorted(const NodePtr& elements, std::string name);

// The bits of floats, as signed integers of the same width. Floats that are computed share them.
NodePtr bits_of(const NodePtr& floats);

}  // namespace pararuby::graph
