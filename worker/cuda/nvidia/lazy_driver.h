#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "worker/cuda/driver/driver.h"

namespace pararuby::cuda::nvidia {

inline DriverError forked_error() { return {ErrorKind::kDevice, kForkedReason, true}; }

// Starts a driver once, and remembers why if it cannot. A fork may come at any moment, so a child
// never waits for the lock.
class LazyDriver {
 public:
  using Start = std::function<std::unique_ptr<Driver>()>;

  explicit LazyDriver(Start start) : start_(std::move(start)) {}

  Driver& get() {
    if (!failed_) start();
    if (failed_) throw DriverError(*failure_);
    return *driver_;
  }

 private:
  void start() {
    pid_t starter = 0;
    if (!starter_.compare_exchange_strong(starter, getpid()) && starter != getpid()) {
      throw forked_error();
    }
    const std::lock_guard lock(mutex_);
    if (driver_ || failed_) return;
    try {
      driver_ = start_();
    } catch (const DriverError& error) {
      failure_ = error;
      failed_ = true;
    }
  }

  Start start_;
  std::atomic<pid_t> starter_ = 0;
  std::mutex mutex_;
  std::unique_ptr<Driver> driver_;
  std::optional<DriverError> failure_;
  std::atomic<bool> failed_ = false;
};

}  // namespace pararuby::cuda::nvidia
