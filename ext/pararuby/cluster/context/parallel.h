#pragma once

#include <cstddef>
#include <functional>

namespace pararuby::cluster {

// Calls `work` with each of 0...count, all at once, and waits for them. The first runs on this
// thread. If any throw, so does this, with the exception of the lowest.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace pararuby::cluster
