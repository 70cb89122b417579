#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace pararuby::execute {

// The threads that drive a job's other devices. They last from one round of the job to the next,
// since a new thread often waits for its parent's core where a woken one finds an idle one.
class DeviceThreads {
 public:
  // Runs `part` for each of 0...count at once, and returns when all have ended. Part 0 has this
  // thread. No part may throw.
  void run(std::size_t count, const std::function<void(std::size_t)>& part);

 private:
  void serve(std::size_t number, std::uint64_t last_round, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  const std::function<void(std::size_t)>* part_ = nullptr;
  std::uint64_t round_ = 0;
  std::size_t count_ = 0;
  std::size_t running_ = 0;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

}  // namespace pararuby::execute
