// Runs the real Splitter in virtual time, over modelled devices.
#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "support/split/splitter.h"

namespace pararuby::simulation {

using split::Splitter;

constexpr double kNever = std::numeric_limits<double>::infinity();

// The part of all the work that lies in the first fraction of the elements.
using Cost = double (*)(double);
double even(double fraction);
double rising(double fraction);
double falling(double fraction);
// Four fifths of the work is in one tenth of the elements: the first, the seventh or the last.
double clustered_first(double fraction);
double clustered(double fraction);
double clustered_last(double fraction);

struct Work {
  std::int64_t elements = 0;
  Cost cost = even;
  std::int64_t fault = -1;  // the index of one, if there is any
};

// How a device behaves. The Splitter knows only what is in `told`.
struct Device {
  double rate = 0;  // in elements of average cost a second
  double launch_seconds = 0;
  double transfer_seconds = 0;  // for each element that is not in told.held
  double noise = 0;             // the deviation of the logarithm of a piece's time
  double arrives_at = 0;
  double slows_at = kNever;
  double slowdown = 1;
  Splitter::Executor told{};
};

struct Piece {
  std::size_t device = 0;
  IndexRange indices;
  double start = 0;
  double end = 0;
};

struct Run {
  double seconds = 0;
  std::vector<Piece> pieces;   // in the order of their start
  std::vector<double> shares;  // as last estimated

  [[nodiscard]] std::int64_t elements_of(std::size_t device) const;
  // Each device's pieces, with neighbours joined.
  [[nodiscard]] std::vector<IndexRange> ranges_of(std::size_t device) const;
};

// Devices that remember their speeds from one job to the next, as a worker's do.
class Machine {
 public:
  explicit Machine(std::vector<Device> devices, unsigned seed = 1);

  Run run(const Work& work, Splitter::Mode mode);
  // On only the devices that the job is worth.
  Run run_automatically(const Work& work);
  Run run_alone(const Work& work, std::size_t device);
  // Each device then holds what it worked on, and nothing else.
  void keep_outputs(const Run& run);

 private:
  Run run_on(const std::vector<std::size_t>& chosen, const Work& work, Splitter::Mode mode);
  double seconds_for(const Device& device, const Work& work, IndexRange piece, double start);

  std::vector<Device> devices_;
  std::mt19937_64 random_;
};

struct FixedSplit {
  double share = 0;  // of the second device
  double seconds = 0;
};

// These leave out the noise, which would only make a fixed split look worse.
FixedSplit fixed_split(std::vector<Device> pair, const Work& work, double share);
// The best of a sweep in steps of 2%, refined twice around the best so far, to steps of 0.02%.
FixedSplit best_fixed_split(const std::vector<Device>& pair, const Work& work);

}  // namespace pararuby::simulation
