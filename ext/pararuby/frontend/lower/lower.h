#pragma once

#include <vector>

#include "ext/pararuby/frontend/lower/structure.h"
#include "ext/pararuby/frontend/values/context.h"

namespace pararuby::frontend {

// Runs the program on values that stand for run-time ones, which inlines its calls, gives it types
// and writes its instructions, all in one walk. Gives the block's result.
Value lower(Context& context, const std::vector<Structure>& structures,
            const std::vector<Value>& arguments);

}  // namespace pararuby::frontend
