// Work that no task waits for, such as starting CUDA for the tasks to come.
#pragma once

#include <functional>

namespace pararuby {

// Runs it on a thread of its own. It must not throw. Returns false if the system has no thread.
bool run_in_background(std::function<void()> work);

// Call this before the process forks or exits: neither is safe while a library starts or compiles.
void wait_for_background();

}  // namespace pararuby
