#include "ext/pararuby/cluster/rpc/contact.h"

#include <unistd.h>

#include <mutex>
#include <utility>

namespace pararuby::remote {

bool Contact::is_in_reach() const {
  const pid_t process = lost_in_;
  return process == 0 || process != getpid();
}

std::stop_token Contact::token() const {
  const std::lock_guard lock(mutex_);
  return source_.get_token();
}

Contact::Session Contact::session() const {
  const std::lock_guard lock(mutex_);
  return session_;
}

bool Contact::is_draining() const { return Clock::now() < expected_until_.load(); }

// Only a new session ends a drain, since an earlier answer may arrive after a later one.
void Contact::regain(bool is_draining) {
  constexpr std::chrono::seconds kLongestRestart{30};
  if (is_draining) expected_until_ = Clock::now() + kLongestRestart;
  lost_in_ = 0;
}

void Contact::lose() {
  if (lost_in_.exchange(getpid()) != getpid()) interrupt();
}

void Contact::begin_session(Session session) {
  std::unique_lock lock(mutex_);
  const bool is_new = session_.ticket != session.ticket;
  session_ = std::move(session);
  lock.unlock();
  if (!is_new) return;
  expected_until_ = Clock::time_point();
  dismissed_ = false;
  interrupt();
}

void Contact::interrupt() {
  std::stop_source ended;
  {
    const std::lock_guard lock(mutex_);
    source_.swap(ended);
  }
  ended.request_stop();
}

}  // namespace pararuby::remote
