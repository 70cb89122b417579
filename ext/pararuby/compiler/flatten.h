#pragma once

#include <vector>

#include "ext/pararuby/compiler/context.h"

namespace pararuby::compiler {

// Fills in the kernel's body, values, scratch arrays, parameters and tables from the pruned tree.
// Only what the tree still uses is listed. Throws a Refusal if a worker would find it too large.
void flatten(Context& context, Kernel& kernel);

}  // namespace pararuby::compiler
