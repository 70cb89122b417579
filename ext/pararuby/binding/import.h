// The calls that copy Ruby's data into an array: nested Arrays, Strings and MemoryViews.
#pragma once

#include <ruby.h>

namespace pararuby::binding {

void define_import(VALUE native);

}  // namespace pararuby::binding
