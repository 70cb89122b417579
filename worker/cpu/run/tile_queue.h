#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// Hands out a range's tiles, for a sink that can take them in any order. They go from left to
// right, so that the lowest fault is found early.
class TileQueue {
 public:
  // Tiles end at multiples of their size, counted from `origin`.
  TileQueue(const Work& work, std::int64_t origin)
      : work_(work), next_(work.indices.begin), origin_(origin) {}

  // Runs tiles on this thread until none is left that the job wants, or its turn is over.
  // Returns false in the second case.
  bool drain(const std::function<void(IndexRange)>& run_tile);

 private:
  IndexRange take(std::int64_t size);

  const Work& work_;
  std::atomic<std::int64_t> next_;
  std::int64_t origin_;
};

}  // namespace pararuby::cpu
