// The one scheduling policy, for the devices of a worker and the workers of a cluster.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "support/index_range.h"

namespace pararuby::split {

// What is known of one kernel on one executor. A piece takes a fixed time, and more for each
// element.
struct Speed {
  // A typical piece, fixed time included. It has no elements if there has been none.
  struct Timing {
    double elements = 0;
    double seconds = 0;
  };

  Timing in_place{};
  Timing moved{};            // when the inputs had to be brought to it
  double fixed_seconds = 0;  // 0 if not measured
  // Two late pieces of unlike size, the older first. With a third they show the fixed time.
  std::array<Timing, 2> unlike{};
  double unevenness = 1;  // the deviation of the logarithm of its rate, up to 1
  double seconds = 0;     // all the time that it has spent on this kernel

  [[nodiscard]] bool known() const { return in_place.elements > 0 || moved.elements > 0; }
};

// Shares out a range among executors of unknown and changing speed, one piece each at a time.
// An executor's pieces mostly adjoin, going up or down, and low indices are done early.
//
// It is only a policy: it has no threads and no lock, and the caller brings the clock.
class Splitter {
 public:
  static constexpr std::int64_t kFinestGrain = 64;  // whole groups, and whole cache lines of output

  enum class Mode : std::uint8_t {
    kAdaptive,  // goes on measuring, and shrinks the pieces so that all finish together
    kSampled,   // times samples from all over the range, then divides the rest once
    kFixed,     // by Executor::share, in the executors' order, wherever the data is
  };

  struct Executor {
    // Its pieces end at multiples of the grain, unless they meet other work first.
    std::int64_t grain = kFinestGrain;
    double share = 1;  // for kFixed, in proportion to the others'
    // Guesses, until there are measurements: what any piece costs, and what each element costs more
    // if it is not held. The latter is 0 if there is nothing to move.
    double fixed_seconds = 0;
    double moving_seconds = 0;
    // Where it has the inputs already, in order. Several executors may hold the same range.
    std::vector<IndexRange> held{};
    Speed speed{};  // from a SpeedMemory
    // What it would take to get it going, as to start CUDA or compile. Only `worth_using` looks.
    double start_seconds = 0;
  };

  static std::unique_ptr<Splitter> create(IndexRange whole, const std::vector<Executor>& executors,
                                          Mode mode = Mode::kAdaptive);
  virtual ~Splitter() = default;

  // Says that the executor has finished its last piece, if it had one, and gives it another. An
  // empty one means that the rest is better left to the others. That holds until the next `fail`,
  // after which the idle should ask again.
  //
  // Only kFixed waits for an executor that has yet to ask. The other modes give its part away.
  virtual IndexRange next(std::size_t executor, double now_seconds) = 0;

  // This much of the time of its current piece went on first use, and says nothing of its speed.
  virtual void leave_out(std::size_t executor, double seconds) = 0;

  // It gets no more work. Its current piece, and all that was meant for it, go to the others.
  virtual void fail(std::size_t executor) = 0;
  // Nothing from this index on is wanted any more, as after a fault.
  virtual void stop_at(std::int64_t index) = 0;

  // Its part of the rate of all executors together, as now estimated.
  [[nodiscard]] virtual double share(std::size_t executor) const = 0;
  // At the present rates; 0 until one has been measured. Tells whether to start another executor.
  [[nodiscard]] virtual double seconds_left() const = 0;
  [[nodiscard]] virtual Speed speed(std::size_t executor) const = 0;  // for a SpeedMemory
};

using Executors = std::vector<Splitter::Executor>;

// The numbers of the executors that would shorten this job, in order, and at least one. If it is
// only one, the job is too small to share. One of unknown speed is tried when that risks little,
// and one that has yet to start when the others have spent, or will spend, longer than that takes.
// If nothing is known, that leaves those that have started, up to one for each grain.
std::vector<std::size_t> worth_using(IndexRange whole,
                                     std::span<const Splitter::Executor> executors);

}  // namespace pararuby::split
