// Slow work, done so that other Ruby threads and fibers run, and interrupts arrive.
#pragma once

#include "support/call_context.h"
#include "support/small.h"

namespace pararuby::binding {

// Must not touch Ruby, and must be safe to start again after it throws.
using Work = FunctionRef<void(const CallContext&)>;

// Runs `work` on this thread if it does not throw WouldWait, and otherwise on one of ours while
// this one waits without Ruby's lock, or in its Fiber scheduler. An interrupt that raises stops the
// work and waits for it to end; any other lets it go on. If memory runs out, garbage is collected
// and the work is tried once more. Throws what the work throws, so call it inside `guard`.
//
// While this thread waits, it calls `on_waiting` with Ruby's lock, at once and then about ten times
// a second.
void run_blocking(
    const Work& work, FunctionRef<void()> on_waiting = [] {});

// The same, for work that gives a result.
template <class Function>
auto blocking_result(const Function& work) {
  decltype(work(CallContext{})) result{};
  run_blocking([&](const CallContext& caller) { result = work(caller); });
  return result;
}

// Around a fork, in that order; the second in both processes.
void end_idle_threads();
void forget_threads_after_fork(bool in_child);

}  // namespace pararuby::binding
