#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/fork_safe_mutex.h"
#include "support/lru_cache.h"
#include "support/split/splitter.h"

namespace pararuby::split {

// One executor's speeds in earlier jobs, by any hash of the kernel. It forgets those that have long
// gone unused. Any thread may call it.
class SpeedMemory {
 public:
  // Of the last few jobs that ran in one piece. A short job may be held up for many times its
  // length, so one proves nothing, and a mean would not forget it soon.
  struct Pace {
    double rate = 0;          // the median, in elements a second; 0 if there has been no such job
    bool is_settled = false;  // no brief delay could have decided it
  };

  static constexpr std::size_t kKernels = 2048;

  [[nodiscard]] Speed recall(std::uint64_t kernel) const;
  [[nodiscard]] Pace pace(std::uint64_t kernel) const;
  // Takes Splitter::speed, which has already weighed the job against what was recalled.
  void remember(std::uint64_t kernel, const Speed& speed);
  // For a job that ran in one piece, with no Splitter. `moved` says that its inputs were not held.
  void remember(std::uint64_t kernel, std::int64_t elements, double seconds, bool moved = false);

 private:
  struct Record {
    Speed speed;
    std::vector<Speed::Timing> jobs = {};  // in one piece, the oldest first
  };

  [[nodiscard]] Record find(std::uint64_t kernel) const;

  mutable ForkSafeMutex mutex_;
  mutable LruCache<std::uint64_t, Record> records_{kKernels};
};

}  // namespace pararuby::split
