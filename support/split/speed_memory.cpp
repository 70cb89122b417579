#include "support/split/speed_memory.h"

#include <mutex>
#include <utility>

#include "support/split/estimate.h"

namespace pararuby::split {

Speed SpeedMemory::recall(std::uint64_t kernel) const {
  const std::lock_guard lock(mutex_);
  return find(kernel);
}

void SpeedMemory::remember(std::uint64_t kernel, const Speed& speed) {
  const std::lock_guard lock(mutex_);
  keep(kernel, speed);
}

void SpeedMemory::remember(std::uint64_t kernel, std::int64_t elements, double seconds,
                           bool moved) {
  if (elements <= 0) return;
  const std::lock_guard lock(mutex_);
  Estimate estimate(find(kernel), 0, 0);
  estimate.add_piece(static_cast<double>(elements), seconds, moved);
  keep(kernel, estimate.speed());
}

Speed SpeedMemory::find(std::uint64_t kernel) const {
  for (const auto* generation : {&recent_, &older_}) {
    if (const auto found = generation->find(kernel); found != generation->end()) {
      return found->second;
    }
  }
  return {};
}

void SpeedMemory::keep(std::uint64_t kernel, const Speed& speed) {
  recent_[kernel] = speed;
  if (recent_.size() >= kKernels) older_ = std::exchange(recent_, {});
}

}  // namespace pararuby::split
