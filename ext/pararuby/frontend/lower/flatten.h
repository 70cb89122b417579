#pragma once

#include <vector>

#include "ext/pararuby/frontend/values/context.h"

namespace pararuby::frontend {

// Fills in the kernel's body, values, scratch arrays, parameters and tables from the pruned tree.
// Only what the tree still uses is listed. Throws a CompileError if a worker would find it too
// large.
void flatten(Context& context, Kernel& kernel);

}  // namespace pararuby::frontend
