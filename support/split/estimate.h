#pragma once

#include <array>
#include <limits>

#include "support/split/splitter.h"

namespace pararuby::split {

constexpr double kClockResolution = 1e-9;  // the least time that a piece is taken to last

// One executor's speed during one job. It starts from guesses and earlier jobs, and learns from
// each piece. Rates are in elements a second, apart from the fixed time, and 0 until one is known.
class Estimate {
 public:
  Estimate(const Speed& recalled, double fixed_seconds, double moving_seconds);

  void add_piece(double elements, double seconds, bool moved);

  [[nodiscard]] bool known() const { return pieces_ > 0 || recalled_.known(); }
  [[nodiscard]] int pieces() const { return pieces_; }
  [[nodiscard]] const Speed::Timing& last_piece() const { return last_; }
  [[nodiscard]] double fixed_seconds() const { return fixed_seconds_; }
  // The worse of this job's and of those recalled.
  [[nodiscard]] double unevenness() const;

  [[nodiscard]] double rate_of(const Speed::Timing& piece) const;
  [[nodiscard]] double rate(bool moved) const;  // on its latest pieces
  // The geometric mean over its elements. A few costly ones hardly move it, so it compares
  // executors more fairly when they work in different places.
  [[nodiscard]] double usual_rate(bool moved) const;

  // What to remember for the next job.
  [[nodiscard]] Speed speed() const;

 private:
  // Of the pieces whose inputs were in place, or of the others.
  struct Tally {
    Speed::Timing recent;  // the older counting for less
    Speed::Timing total;
    double pieces = 0;
    // Over all elements, the logarithm of the rate, and its square.
    double logarithms = 0;
    double squares = 0;
  };

  template <class Measure>
  [[nodiscard]] double rate_by(const Measure& measure, bool moved) const;
  [[nodiscard]] double recalled_rate(bool moved) const;
  [[nodiscard]] double measured_unevenness() const;
  void learn_fixed_seconds(const Speed::Timing& piece);

  Speed recalled_;
  double moving_seconds_;
  double guessed_fixed_seconds_;
  double fixed_seconds_;
  bool fixed_seconds_measured_;
  double shortest_seconds_ = std::numeric_limits<double>::max();  // of any piece
  std::array<Speed::Timing, 2> unlike_;
  int pieces_ = 0;
  Speed::Timing last_;
  std::array<Tally, 2> tallies_;
};

}  // namespace pararuby::split
