#pragma once

#include <cstddef>
#include <vector>

#include "support/split/team.h"

namespace pararuby::split {

// One member's range of a lap, and once it has run, how long each round took.
struct Leg {
  IndexRange indices;
  std::size_t member = 0;
  double node_seconds = 0;
  double output_seconds = 0;
};

// Consecutive legs, which take two rounds. In the first, the first leg makes its outputs while the
// middle ones make only nodes. In the second, all the rest make their outputs.
using Lap = std::vector<Leg>;

// Divides a scan among a team. The fastest member leads: it has the first and the last leg of each
// lap, and so does no work twice, while each other member adds about half its own speed. Where
// moving the data would cost more than that gains, each member has the legs that it holds.
class Laps {
 public:
  Laps(const Team& team, IndexRange whole);

  // Empty at the end.
  Lap next();
  void learn(const Lap& lap);
  [[nodiscard]] double share(std::size_t member) const;

 private:
  [[nodiscard]] bool should_stay_in_place() const;
  [[nodiscard]] Lap lap_in_place() const;
  [[nodiscard]] Lap lap_by_rates(IndexRange indices) const;
  [[nodiscard]] std::int64_t next_size() const;

  const Team& team_;
  IndexRange whole_;
  IndexRange left_;
  std::size_t leader_ = 0;
  std::vector<double> rates_;  // in proportion to each other, with both rounds counted
  // Each member's rate over the leader's, in the last few laps. Where costs are uneven one lap may
  // be far out, so the median counts.
  std::vector<std::vector<double>> ratios_;
  double first_round_part_ = 0.5;  // of a lap's time
  double slowest_pace_ = 0;        // the leader's, in elements a second; 0 until it is known
};

}  // namespace pararuby::split
