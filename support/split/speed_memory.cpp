#include "support/split/speed_memory.h"

#include <mutex>

#include "support/split/estimate.h"

namespace pararuby::split {

Speed SpeedMemory::recall(std::uint64_t kernel) const {
  const std::lock_guard lock(mutex_);
  return find(kernel);
}

void SpeedMemory::remember(std::uint64_t kernel, const Speed& speed) {
  const std::lock_guard lock(mutex_);
  speeds_.add(kernel, speed);
}

void SpeedMemory::remember(std::uint64_t kernel, std::int64_t elements, double seconds,
                           bool moved) {
  if (elements <= 0) return;
  const std::lock_guard lock(mutex_);
  Estimate estimate(find(kernel), 0, 0);
  estimate.add_piece(static_cast<double>(elements), seconds, moved);
  speeds_.add(kernel, estimate.speed());
}

Speed SpeedMemory::find(std::uint64_t kernel) const {
  const Speed* const found = speeds_.find(kernel);
  return found == nullptr ? Speed{} : *found;
}

}  // namespace pararuby::split
