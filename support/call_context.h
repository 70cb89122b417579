#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <stop_token>

#include "support/error.h"

namespace pararuby {

// Thrown at a caller that may not wait. Nothing has changed, so the call can be made again from a
// thread that may.
class WouldWait : public std::exception {};

// Who a call is made for: whether they still want it, and whether they can wait for it.
struct CallContext {
  std::stop_token stop;
  // False on a Ruby thread that holds the interpreter's lock. Small jobs then run on that thread,
  // which spares them a hand-over that would cost more than they do.
  bool may_wait = true;
  // If set, counts the bytes of arrays that the call copies to or from this process's GPUs.
  std::atomic<std::uint64_t>* bytes_moved = nullptr;
  // If set, counts the elements of the call's task as they are finished.
  std::atomic<std::int64_t>* elements_done = nullptr;

  // False for a call that may not wait, if nobody will look at how long its task took.
  bool is_timed = true;

  void throw_if_stopped() const {
    if (stop.stop_requested()) throw Error(ErrorKind::kCancelled, "the work was cancelled");
  }

  // Comes before anything slow: a compiler, the network, the thread pool, a long copy.
  void before_waiting() const {
    if (!may_wait) throw WouldWait();
    throw_if_stopped();
  }
};

}  // namespace pararuby
