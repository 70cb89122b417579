#pragma once

#include <cstddef>

namespace pararuby {

// The machine's memory, or less if a control group says so.
std::size_t system_memory_limit();

// What arrays may take of that unless they are told otherwise. The rest is for the process itself,
// its compilers and the system, so that an allocation fails before the kernel kills anything.
std::size_t default_memory_limit();

// The cores that the process may run on, or fewer if a control group's quota says so.
unsigned system_core_limit();

}  // namespace pararuby
