#include "worker/schedule/splitter.h"

#include <algorithm>

namespace pararuby::schedule {
namespace {

constexpr double kSamplesPerExecutor = 512;
constexpr double kFastestGrowth = 4;  // a rate is trusted only so far beyond the piece it came from
constexpr double kLargestShare = 4;   // in samples, in case the costly elements are close together
constexpr double kShortestSeconds = 100e-6;  // below this, starting a piece costs too much of it
constexpr double kClockResolution = 1e-9;
constexpr double kFading = 0.25;

}  // namespace

Splitter::Splitter(Stretch whole, std::size_t executors, std::int64_t grain)
    : left_(whole),
      grain_(grain),
      sample_(static_cast<double>(whole.size()) / kSamplesPerExecutor /
              static_cast<double>(executors)),
      executors_(executors) {}

Stretch Splitter::next(std::size_t executor, double now_seconds) {
  Executor& self = executors_.at(executor);
  if (self.piece > 0) {
    self.elements = self.elements * kFading + static_cast<double>(self.piece);
    self.seconds = self.seconds * kFading + std::max(now_seconds - self.started, kClockResolution);
  }
  const double wanted = self.measured() ? size_for(self, now_seconds) : std::max(sample_, 1.0);

  std::int64_t size = left_.size();
  if (wanted <= 0) {
    size = 0;
  } else if (wanted + static_cast<double>(grain_) < static_cast<double>(size)) {
    size = std::max(static_cast<std::int64_t>(wanted) / grain_, std::int64_t{1}) * grain_;
  }
  self.piece = size;
  self.started = now_seconds;
  self.retired = size == 0;
  left_.begin += size;
  return {left_.begin - size, left_.begin};
}

double Splitter::size_for(const Executor& executor, double now_seconds) const {
  const double rate = executor.rate();
  double rate_of_others = 0;
  double proven_rate_of_others = 0;
  for (const Executor& other : executors_) {
    if (&other == &executor || other.retired) continue;
    // However fast it was, it is no faster than its unfinished piece shows.
    double estimate = other.measured() ? other.rate() : rate;
    if (other.piece > 0 && now_seconds > other.started) {
      estimate =
          std::min(estimate, static_cast<double>(other.piece) / (now_seconds - other.started));
    }
    rate_of_others += estimate;
    if (other.measured()) proven_rate_of_others += estimate;
  }

  const auto left = static_cast<double>(left_.size());
  const double trusted = kFastestGrowth * static_cast<double>(executor.piece);
  const double least =
      std::max(static_cast<double>(grain_), std::min(trusted, rate * kShortestSeconds));
  const double largest = kLargestShare * sample_ * static_cast<double>(executors_.size());
  // Before the last stretch, the others may only seem fast for having had cheaper elements.
  const bool would_finish_last = std::min(least, left) / rate * proven_rate_of_others > left;
  if (would_finish_last && left < largest) return 0;

  const double share = rate / (rate + rate_of_others);
  return std::max(least, std::min({trusted, largest * share, left * share / 2}));
}

}  // namespace pararuby::schedule
