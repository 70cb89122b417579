#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace pararuby {

// A thread for each of a few things that mostly wait, such as devices and workers. Work for the
// cores goes to a ThreadTeam instead. The threads last from one round to the next, since a new
// thread often waits for its parent's core where a woken one finds an idle one.
class ParallelRounds {
 public:
  // Calls `work` with each of 0...count, all at once, and waits for them. The first runs on this
  // thread. If any throw, so does this, with the exception of the lowest. If the system refuses a
  // thread, this one makes that call too, after its own.
  void run(std::size_t count, const std::function<void(std::size_t)>& work);

 private:
  void serve(std::size_t number, std::uint64_t last_round, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<void(std::size_t)> attempt_;
  std::uint64_t round_ = 0;
  std::size_t count_ = 0;
  std::size_t running_ = 0;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

// A single round.
inline void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 1) return work(0);
  ParallelRounds().run(count, work);
}

}  // namespace pararuby
