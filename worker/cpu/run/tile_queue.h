#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// Hands out a range's tiles, for a sink that can take them in any order. They go from left to
// right, so that the lowest fault is found early. But in a short job each thread begins with a
// stripe of its own, which its cache is likely to hold from the step before.
class TileQueue {
 public:
  // Tiles end at multiples of their size, counted from `origin`.
  TileQueue(const Work& work, std::int64_t origin);

  // Runs tiles on this thread until none is left that the job wants, or its turn is over.
  // Returns false in the second case.
  bool drain(FunctionRef<void(IndexRange)> run_tile);

 private:
  struct alignas(64) Stripe {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  bool drain(Stripe& stripe, FunctionRef<void(IndexRange)> run_tile);
  IndexRange take(Stripe& stripe, std::int64_t size) const;

  const Work& work_;
  std::int64_t origin_;
  std::vector<Stripe> stripes_;  // none if one call takes the whole range
};

}  // namespace pararuby::cpu
