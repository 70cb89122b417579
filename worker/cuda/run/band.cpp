#include "worker/cuda/run/band.h"

#include <algorithm>

namespace pararuby::cuda {

kernels::Band band_for(IndexRange batch, std::int64_t period, std::int64_t low, std::int64_t high) {
  constexpr std::int64_t kLongestExactPeriod = std::int64_t{2} << kernels::kBatchLevel;
  low = std::max<std::int64_t>(low, 0);
  high = std::min(high, period);
  if (low >= high) return {.step = 0, .start = 0, .width = 0};
  if (high - low == period) return {.step = 0, .start = 0, .width = 1};

  // Element i is in the band if x = phase + i - begin, modulo the period, is below the width.
  const auto width = static_cast<std::uint64_t>(high - low);
  const auto begin = static_cast<std::uint64_t>(batch.begin);
  const auto length = static_cast<std::uint64_t>(period);
  const std::uint64_t phase = (begin % length + (length - low)) % length;
  if (period <= kLongestExactPeriod) {
    // A step is one period's share of 2^64, rounded up. While x is below 2^32, x steps wrap to the
    // remainder's steps plus an error of less than one step.
    const std::uint64_t step = ~std::uint64_t{0} / length + 1;
    return {.step = step, .start = step * (phase - begin), .width = step * width};
  }

  // The batch meets the band at most twice, and this takes the longer of the two.
  const auto size = static_cast<std::uint64_t>(batch.size());
  const std::uint64_t to_next = length - phase;
  const std::uint64_t in_this = width - std::min(phase, width);
  const std::uint64_t in_next = std::min(size - std::min(to_next, size), width);
  return {.step = 1, .start = (in_this >= in_next ? phase : -to_next) - begin, .width = width};
}

}  // namespace pararuby::cuda
