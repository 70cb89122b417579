#pragma once

#include <cstddef>

namespace pararuby::store {

// The machine's memory, or less if a control group says so.
std::size_t system_memory_limit();

// The cores that the process may run on, or fewer if a control group's quota says so.
unsigned system_core_limit();

}  // namespace pararuby::store
