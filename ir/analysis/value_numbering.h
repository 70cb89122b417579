#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

// For each value, the first one that the same instructions compute from the same values. Wherever
// both can be used, they are equal.
Values number_values(const Tree& tree);

}  // namespace pararuby::ir
