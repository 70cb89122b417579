#pragma once

#include <mutex>

namespace pararuby {

// A mutex that no thread holds while the process forks, so a child finds what it guards in order.
// A fork waits for every holder: keep it for moments, never across a kernel or the network.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace pararuby
