#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "ext/pararuby/cluster/context/feedback.h"

namespace pararuby::binding {

// One line on standard error, if that is a terminal, for a job that has run for over a second. It
// is erased however the job ends. Use it only with Ruby's lock.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // The first call starts the clock, so a job that never waits costs nothing.
  void update(cluster::Feedback::Progress progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool take_line();
  [[nodiscard]] std::optional<double> seconds_left(double fraction, Clock::time_point now) const;

  std::optional<Clock::time_point> started_;
  Clock::time_point drawn_;
  pid_t drawn_by_ = 0;
  // When the present pass was first seen to have done something.
  cluster::Feedback::Progress mark_;
  Clock::time_point marked_;
};

}  // namespace pararuby::binding
