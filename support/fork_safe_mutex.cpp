#include "support/fork_safe_mutex.h"

#include <pthread.h>

#include <atomic>
#include <limits>
#include <thread>

namespace pararuby {
namespace {

// The number of holders. A fork waits until there are none, and then makes it negative. Until then
// it lets new ones in, since they may hold another mutex already. ThreadSanitizer must not see it,
// or it would take all holders to be ordered by it.
constinit std::atomic<long> holders = 0;
constexpr long kForking = std::numeric_limits<long>::min() / 2;

void begin_fork() {
  for (long none = 0; !holders.compare_exchange_weak(none, kForking); none = 0)
    std::this_thread::yield();
}

// It is there from the start, since a fork that is under way ignores handlers that come later.
[[maybe_unused]] const int handlers = pthread_atfork(
    begin_fork, [] { holders -= kForking; }, [] { holders = 0; });

__attribute__((no_sanitize("thread"))) long add_holders(long count) {
  return __atomic_fetch_add(reinterpret_cast<long*>(&holders), count, __ATOMIC_SEQ_CST);
}

}  // namespace

void ForkSafeMutex::lock() {
  while (add_holders(1) < 0) {
    add_holders(-1);
    std::this_thread::yield();
  }
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  add_holders(-1);
}

}  // namespace pararuby
