#include "support/split/forecast.h"

#include <algorithm>
#include <limits>

namespace pararuby::split {

double Capacity::elements_in(double seconds) const {
  const double working = std::max(seconds - delay_seconds, 0.0);
  return working * rate <= held ? working * rate : held + (working - held / rate) * moving_rate;
}

double Capacity::seconds_for(double elements) const {
  return delay_seconds + std::min(elements, held) / rate +
         std::max(elements - held, 0.0) / moving_rate;
}

double seconds_together(std::span<const Capacity> capacities, double elements) {
  constexpr int kHalvings = 32;
  double low = 0;
  double high = std::numeric_limits<double>::max();
  for (const Capacity& each : capacities) high = std::min(high, each.seconds_for(elements));
  for (int step = 0; step < kHalvings; ++step) {
    const double middle = (low + high) / 2;
    double done = 0;
    for (const Capacity& each : capacities) done += each.elements_in(middle);
    (done < elements ? low : high) = middle;
  }
  return high;
}

}  // namespace pararuby::split
