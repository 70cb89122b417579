#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "worker/schedule/stretch.h"

namespace pararuby::schedule {

// Shares out a stretch among executors of unknown and changing speed, so that all finish together.
// Each starts on a small sample. After that it takes half of its fair share of what is left, going
// by the measured rates, so pieces shrink and a wrong estimate costs less and less.
//
// It is only a policy: it has no threads, and the caller brings the clock.
class Splitter {
 public:
  static constexpr std::int64_t kFinestGrain = 64;  // whole groups, and whole cache lines of output

  // Every piece but the last is a multiple of the grain.
  Splitter(Stretch whole, std::size_t executors, std::int64_t grain = kFinestGrain);

  // Says that the executor has finished its last piece, if it had one, and gives it another. An
  // empty one means that it is done. Pieces are handed out from left to right.
  Stretch next(std::size_t executor, double now_seconds);

 private:
  struct Executor {
    std::int64_t piece = 0;  // the size of the one it is working on
    double started = 0;
    // Of its finished pieces, the older counting for less.
    double elements = 0;
    double seconds = 0;
    bool retired = false;

    [[nodiscard]] bool measured() const { return elements > 0; }
    [[nodiscard]] double rate() const { return elements / seconds; }
  };

  [[nodiscard]] double size_for(const Executor& executor, double now_seconds) const;

  Stretch left_;
  std::int64_t grain_;
  double sample_;
  std::vector<Executor> executors_;
};

}  // namespace pararuby::schedule
