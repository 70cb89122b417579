#include "support/split/speed_memory.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "support/split/estimate.h"

namespace pararuby::split {
namespace {

constexpr std::size_t kJobsToSettle = 3;
constexpr double kSecondsToSettle = 1;
constexpr std::size_t kJobsKept = 7;

}  // namespace

Speed SpeedMemory::recall(std::uint64_t kernel) const {
  const std::lock_guard lock(mutex_);
  const Record* const found = records_.find(kernel);
  return found == nullptr ? Speed{} : found->speed;
}

SpeedMemory::Pace SpeedMemory::pace(std::uint64_t kernel) const {
  const std::lock_guard lock(mutex_);
  std::vector<Speed::Timing> jobs = find(kernel).jobs;
  if (jobs.empty()) return {};
  const auto rate = [](Speed::Timing job) { return job.elements / job.seconds; };
  std::ranges::sort(jobs, {}, rate);
  const Speed::Timing median = jobs[jobs.size() / 2];
  return {rate(median), jobs.size() >= kJobsToSettle || median.seconds > kSecondsToSettle};
}

void SpeedMemory::remember(std::uint64_t kernel, const Speed& speed) {
  const std::lock_guard lock(mutex_);
  records_.add(kernel, {speed});
}

void SpeedMemory::remember(std::uint64_t kernel, std::int64_t elements, double seconds,
                           bool moved) {
  if (elements <= 0) return;
  const std::lock_guard lock(mutex_);
  Record record = find(kernel);
  Estimate estimate(record.speed, 0, 0);
  estimate.add_piece(static_cast<double>(elements), seconds, moved);
  record.speed = estimate.speed();
  if (record.jobs.size() == kJobsKept) record.jobs.erase(record.jobs.begin());
  if (seconds > 0) record.jobs.push_back({static_cast<double>(elements), seconds});
  records_.add(kernel, std::move(record));
}

SpeedMemory::Record SpeedMemory::find(std::uint64_t kernel) const {
  const Record* const found = records_.find(kernel);
  return found == nullptr ? Record{} : *found;
}

}  // namespace pararuby::split
