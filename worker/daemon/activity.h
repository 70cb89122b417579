#pragma once

#include <atomic>
#include <cstdint>

namespace pararuby::daemon {

// What a server is doing, and has done since it started.
struct Activity {
  std::atomic<std::int64_t> sessions = 0;
  std::atomic<std::int64_t> running_tasks = 0;
  std::atomic<std::int64_t> running_transfers = 0;
  std::atomic<bool> draining = false;

  std::atomic<std::int64_t> tasks = 0;
  std::atomic<std::int64_t> elements = 0;
  std::atomic<double> task_seconds = 0;
  std::atomic<std::int64_t> compilations = 0;
  std::atomic<double> compile_seconds = 0;
  std::atomic<std::int64_t> bytes_received = 0;
  std::atomic<std::int64_t> bytes_sent = 0;
  std::atomic<std::int64_t> failed_calls = 0;
};

// Adds one to a count for as long as it lives.
class Counted {
 public:
  explicit Counted(std::atomic<std::int64_t>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<std::int64_t>& count_;
};

}  // namespace pararuby::daemon
