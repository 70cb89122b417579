#pragma once

#include <thread>

namespace pararuby::daemon {

// Sets up malloc for a daemon. The thread gives unused pages back to the system until it is ended.
[[nodiscard]] std::jthread tend_heap();

}  // namespace pararuby::daemon
