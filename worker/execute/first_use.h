#pragma once

#include <chrono>
#include <utility>

namespace pararuby::execute {

// Times something that a device does only once, which says nothing of its speed.
class FirstUse {
 public:
  FirstUse() = default;
  FirstUse(const FirstUse&) = delete;
  FirstUse& operator=(const FirstUse&) = delete;
  ~FirstUse() { total() += std::chrono::steady_clock::now() - start_; }

  // What this thread has spent that way since it last asked.
  static double take_seconds() { return std::exchange(total(), {}).count(); }

 private:
  static std::chrono::duration<double>& total() {
    thread_local std::chrono::duration<double> total{};
    return total;
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace pararuby::execute
