#pragma once

#include <cstdint>

#include "ir/tree.h"

namespace pararuby::ir {

// Marks the loops whose turns can cost no more than so much in all, and adds that to the cost of
// the scopes around them. Returns whether there are no others. Runs after both analyses.
bool mark_short_loops(Tree& tree, std::int64_t most_cost);

}  // namespace pararuby::ir
