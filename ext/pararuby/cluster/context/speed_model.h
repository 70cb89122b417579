#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/fork_safe_mutex.h"
#include "support/lru_cache.h"
#include "support/split/speed_memory.h"

namespace pararuby::cluster {

// How fast one worker has run each kernel in its last few passes that were dealt out in advance. A
// short task may be held up for many times its length, so one pass proves nothing, and a mean would
// not forget it soon. Any thread may call it.
class SpeedModel {
 public:
  struct Pace {
    double rate = 0;          // the median, in elements a second; 0 if there has been no pass
    bool is_settled = false;  // no brief delay could have decided it
  };

  [[nodiscard]] Pace recall(std::uint64_t kernel) const;
  void remember(std::uint64_t kernel, split::Speed::Timing pass);
  void forget(std::uint64_t kernel);

 private:
  mutable ForkSafeMutex mutex_;
  // By kernel, the oldest first.
  mutable LruCache<std::uint64_t, std::vector<split::Speed::Timing>> passes_{
      split::SpeedMemory::kKernels};
};

}  // namespace pararuby::cluster
