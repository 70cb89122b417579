// Native.connect, which gives a Native::Worker for a daemon, and Native.describe.
#pragma once

#include <ruby.h>

namespace pararuby::binding {

void define_remote(VALUE native);

}  // namespace pararuby::binding
