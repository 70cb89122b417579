#include "ext/pararuby/cluster/context/time_limit.h"

#include <condition_variable>
#include <mutex>

namespace pararuby::cluster {

TimeLimit::TimeLimit(std::chrono::duration<double> limit, const CallContext& outer)
    : caller_{stop_.get_token(), outer.may_wait},
      follow_outer_(outer.stop, [this] { stop_.request_stop(); }) {
  // Work that may not wait is short by definition.
  if (!outer.may_wait) return;
  watcher_ = std::jthread([this, limit](const std::stop_token& done) { watch(done, limit); });
}

void TimeLimit::exempt(const std::function<void()>& compile) {
  ++pauses_;
  try {
    compile();
  } catch (...) {
    --pauses_;
    throw;
  }
  --pauses_;
}

void TimeLimit::watch(const std::stop_token& finished, std::chrono::duration<double> left) {
  constexpr std::chrono::milliseconds kTick{5};
  std::mutex mutex;
  std::condition_variable_any wakeup;
  std::unique_lock lock(mutex);
  while (left.count() > 0) {
    wakeup.wait_for(lock, finished, kTick, [] { return false; });
    if (finished.stop_requested()) return;
    if (pauses_ == 0) left -= kTick;
  }
  stop_.request_stop();
}

}  // namespace pararuby::cluster
