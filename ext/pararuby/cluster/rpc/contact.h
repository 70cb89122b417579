#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>

#include "support/fork_safe_mutex.h"

namespace pararuby::remote {

// How things stand with one daemon, as its calls and its keeper find them. Any thread may call it.
class Contact {
 public:
  struct Session {
    std::string instance;
    std::string ticket;
  };

  [[nodiscard]] bool is_in_reach() const;
  // See Worker::contact.
  [[nodiscard]] std::stop_token token() const;
  [[nodiscard]] Session session() const;
  // See Worker::is_draining.
  [[nodiscard]] bool is_draining() const;
  [[nodiscard]] bool is_dismissed() const { return dismissed_; }

  void lose();
  void regain(bool is_draining);
  void dismiss() { dismissed_ = true; }
  void begin_session(Session session);

 private:
  using Clock = std::chrono::steady_clock;

  void interrupt();

  // A forked child has no keeper that would find the daemon again, so it starts afresh.
  std::atomic<pid_t> lost_in_ = 0;
  std::atomic<Clock::time_point> expected_until_{};
  std::atomic<bool> dismissed_ = false;
  mutable ForkSafeMutex mutex_;
  std::stop_source source_;
  Session session_;
};

}  // namespace pararuby::remote
