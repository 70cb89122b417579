#pragma once

#include <cstdint>
#include <functional>

#include "support/small.h"

namespace pararuby {

// One device's share of the process's pool of threads, which starts on first use.
class ThreadTeam {
 public:
  explicit ThreadTeam(unsigned size) : size_(size) {}
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  // Calls `work` here, and on as many as `threads - 1` others that come free before this call of
  // it returns. It must not throw. Callers never queue, so an endless task holds up no other.
  // The others stay awake for a moment afterwards, since a loop's next step is likely to follow.
  void run(unsigned threads, FunctionRef<void()> work) const;
  // Calls `work` with each of 0...count, in any order. After an exception it starts no more, and
  // throws that.
  void for_each(unsigned threads, std::int64_t count,
                const std::function<void(std::int64_t)>& work) const;

 private:
  unsigned size_;
};

// 0 on the thread that called ThreadTeam::run. A helper has another number, which it keeps for as
// long as it stays awake.
unsigned place_in_team();

// True on a thread of the pool that has helped one piece of work for a while, if others are running
// too. The work should then return. The thread helps the others, and calls it again in its turn.
bool turn_is_over();

// Ends the pool's threads if nothing uses them, and keeps them from starting again until
// resume_threads. A process that is forked while they exist never uses the pool.
void pause_threads();
void resume_threads(bool in_child);

}  // namespace pararuby
