#pragma once

#include <ruby.h>

#include "ext/pararuby/frontend/values/program.h"

namespace pararuby::binding {

// Copies what Reader::Program#to_a built. For use inside `guard`.
frontend::Program program_from_ruby(VALUE program);

}  // namespace pararuby::binding
