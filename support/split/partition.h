// Decides how executors share a job. A long one that is worth moving goes by the Splitter. A short
// one cannot afford the Splitter's many round trips, nor an iteration its many chunks, so those are
// dealt out in advance to where the data is. Like the Splitter, it is only a policy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "support/split/deals.h"
#include "support/split/speed_memory.h"

namespace pararuby::split {

struct Workload {
  IndexRange elements;
  // The keys of its speeds: the kernel's, and if that has loops, one for these very parameters.
  // There are none if its speed is not to be remembered.
  std::vector<std::uint64_t> kernels;
  // Guesses, for each element.
  double seconds = 0;
  double moving_seconds = 0;

  bool has_loops = false;
  bool makes_chunks = false;
  bool suits_many_pieces = true;
  bool stays_in_place = false;              // even where moving it would let fewer executors do it
  std::span<const std::int64_t> cuts = {};  // if there are any, no piece ends between two
  std::int64_t panel = 0;  // of a product: its grain, half of which each piece costs in any case
  Splitter::Mode mode = Splitter::Mode::kAdaptive;
};

struct Participant {
  const SpeedMemory* speeds = nullptr;
  double weight = 1;  // its share of a new array. That seldom changes, so that arrays line up
};

// It has deals, or else a Splitter.
struct Partition {
  Deals deals;
  std::unique_ptr<Splitter> splitter = {};
  std::vector<std::size_t> executors = {};  // for each of the Splitter's, its participant
  std::vector<double> new_weights = {};     // if the data is to be moved
};

// `regret` is the time that jobs have lost, since data was last dealt out, because of where it
// lies.
Partition partition(const Workload& workload, std::span<const Participant> participants,
                    const Placement& placement, double& regret);

}  // namespace pararuby::split
