#include "ext/pararuby/cluster/context/speed_model.h"

#include <algorithm>
#include <mutex>

namespace pararuby::cluster {
namespace {

constexpr std::size_t kPassesToSettle = 3;
constexpr double kSecondsToSettle = 1;
constexpr std::size_t kPassesKept = 7;

}  // namespace

SpeedModel::Pace SpeedModel::recall(std::uint64_t kernel) const {
  const std::lock_guard lock(mutex_);
  const auto* const found = passes_.find(kernel);
  if (found == nullptr) return {};
  std::vector<split::Speed::Timing> passes = *found;
  const auto rate = [](split::Speed::Timing pass) { return pass.elements / pass.seconds; };
  std::sort(passes.begin(), passes.end(),
            [&](auto left, auto right) { return rate(left) < rate(right); });
  const split::Speed::Timing median = passes[passes.size() / 2];
  return {rate(median), passes.size() >= kPassesToSettle || median.seconds > kSecondsToSettle};
}

void SpeedModel::remember(std::uint64_t kernel, split::Speed::Timing pass) {
  const std::lock_guard lock(mutex_);
  if (passes_.find(kernel) == nullptr) passes_.add(kernel, {});
  std::vector<split::Speed::Timing>& passes = *passes_.find(kernel);
  if (passes.size() == kPassesKept) passes.erase(passes.begin());
  passes.push_back(pass);
}

void SpeedModel::forget(std::uint64_t kernel) {
  const std::lock_guard lock(mutex_);
  passes_.erase(kernel);
}

}  // namespace pararuby::cluster
