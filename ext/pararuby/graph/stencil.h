#pragma once

#include <cstdint>
#include <vector>

#include "ext/pararuby/graph/nodes/shape.h"
#include "ext/pararuby/graph/nodes/stencil_bounds.h"

namespace pararuby::graph {

// `call` comes from bind, for a block that takes a neighbourhood of `source` in that shape.
// `constant` is as in Stencil. Throws compiler::CompileError if the block may read any distance
// away.
NodePtr stencil(const NodePtr& source, Shape shape, Recipe call, Stencil::Boundary boundary,
                std::vector<std::int64_t> constant, const ReadTable& read_table);

}  // namespace pararuby::graph
