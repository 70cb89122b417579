#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>
#include <thread>

#include "support/call_context.h"

namespace pararuby::cluster {

// Cancels work that runs for too long. Compiling does not count, since it is paid only once and
// says nothing of how long the work itself takes.
class TimeLimit {
 public:
  TimeLimit(std::chrono::duration<double> limit, const CallContext& outer);

  // Is stopped when `outer` is, or when time is up.
  [[nodiscard]] const CallContext& caller() const { return caller_; }

  void exempt(const std::function<void()>& compile);

 private:
  void watch(const std::stop_token& finished, std::chrono::duration<double> left);

  std::stop_source stop_;
  CallContext caller_;
  std::stop_callback<std::function<void()>> follow_outer_;
  std::atomic<int> pauses_{0};
  std::jthread watcher_;
};

}  // namespace pararuby::cluster
