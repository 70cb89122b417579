// A proof takes floats for real numbers. These checks fault where they are not, so that the fold is
// done again in order.
#pragma once

#include <memory>

#include "ext/pararuby/frontend/values/kernel.h"

namespace pararuby::frontend {

bool compares_floats(const v1::Function& function);

// Faults if it compares a NaN. A `combine` also faults if any NaN could reach a comparison, and if
// its arithmetic nears the limits of a Float. The kernel itself is given back if it needs no check.
std::shared_ptr<const Kernel> with_guards(const std::shared_ptr<const Kernel>& kernel,
                                          bool is_combine);

}  // namespace pararuby::frontend
