#pragma once

#include <ruby.h>

#include <cstdint>

namespace pararuby::binding {

// The number of the Site at which the user's code called the library, for a method of that name.
// It makes a backtrace only the first time. For use inside `guard`.
std::uint32_t site_of_caller(VALUE name);

}  // namespace pararuby::binding
