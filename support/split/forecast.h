// How long a job would take executors of known speed.
#pragma once

#include <span>

namespace pararuby::split {

// An executor first waits, then works on what it holds, and then on what must be moved.
struct Capacity {
  double delay_seconds = 0;
  double held = 0;
  double rate = 0;
  double moving_rate = 0;

  [[nodiscard]] double elements_in(double seconds) const;
  [[nodiscard]] double seconds_for(double elements) const;
};

// For at least one executor, if they all finish together.
double seconds_together(std::span<const Capacity> capacities, double elements);

}  // namespace pararuby::split
