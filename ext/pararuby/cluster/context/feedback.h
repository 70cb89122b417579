#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "ext/pararuby/cluster/context/job.h"
#include "support/fork_safe_mutex.h"

namespace pararuby::cluster {

// What a job tells the user apart from its result: how far it has come, and any warnings. Any
// thread may call it.
class Feedback {
 public:
  struct Progress {
    // From 1, or 0 before the first. How many there will be can depend on the data.
    int pass = 0;
    double fraction = 0;  // of that pass
  };

  // Lives as long as a pass runs. Passes that overlap count as one.
  class Step {
   public:
    Step(const Job& job, std::int64_t elements);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

   private:
    Feedback* feedback_;
  };

  // Keeps the task's warnings, if the job has anyone to tell.
  static void add_warnings(const Job& job, const Worker& worker, const v1::TaskResult& result);

  // For each attempt at the job. Gives the counter for its CallContext::elements_done.
  std::atomic<std::int64_t>* start();

  [[nodiscard]] Progress progress() const;
  // For when the job has ended.
  [[nodiscard]] std::vector<std::string> take_warnings();

 private:
  std::atomic<int> passes_ = 0;
  std::atomic<int> running_ = 0;
  std::atomic<std::int64_t> elements_ = 0;
  std::atomic<std::int64_t> elements_done_ = 0;

  ForkSafeMutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace pararuby::cluster
