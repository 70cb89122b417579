// Finds how far a stencil's block reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "ext/pararuby/graph/nodes/recipe.h"

namespace pararuby::graph {

// Gives the entries of one of a call's tables, or none if there are too many to look at.
using ReadTable = std::function<std::vector<std::int64_t>(const Call::Table&)>;

// Fills in the `offsets` and the `reads` of the recipe's stencil, for the numbers that its block
// has captured. The offsets include 0. Throws frontend::CompileError if one has no bound.
void bound_offsets(Recipe& recipe, std::size_t axes, const ReadTable& read_table);

}  // namespace pararuby::graph
