// The calls that need an array's values, and so do the work.
#pragma once

#include <ruby.h>

namespace pararuby::binding {

void define_results(VALUE native);

}  // namespace pararuby::binding
