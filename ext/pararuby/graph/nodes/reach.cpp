#include "ext/pararuby/graph/nodes/reach.h"

#include <algorithm>
#include <numeric>

namespace pararuby::graph {
namespace {

using Wide = __int128;

// Far beyond any array that is stored, and within what a worker accepts.
constexpr Wide kFarthest = Wide{1} << 56;

bool is_near(Wide number) { return -kFarthest < number && number < kFarthest; }

bool is_near(const Reach& reach) {
  return is_near(reach.period) && is_near(reach.step) && is_near(reach.low) && is_near(reach.high);
}

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

bool Reach::fits_window(std::int64_t size) const { return is_near(Wide{size} / period * step); }

std::optional<Reach> compose(const Reach& outer, const Reach& inner) {
  if (!is_near(outer) || !is_near(inner)) return std::nullopt;
  // The outer's periods are taken so many at a time that they step by whole periods of the inner.
  const Wide together = inner.period / std::gcd(outer.step, inner.period);
  const Wide drift = (together - 1) * outer.step;
  const Wide first = floor_divide(outer.low + std::min<Wide>(drift, 0), inner.period) * inner.step;
  const Wide last =
      floor_divide(outer.high - 1 + std::max<Wide>(drift, 0), inner.period) * inner.step;

  const Wide period = together * outer.period;
  const Wide step = together * outer.step / inner.period * inner.step;
  const Wide low = inner.low + std::min(first, last);
  const Wide high = inner.high + std::max(first, last);
  if (!is_near(period) || !is_near(step) || !is_near(low) || !is_near(high)) return std::nullopt;
  return Reach{static_cast<std::int64_t>(period), static_cast<std::int64_t>(step),
               static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

}  // namespace pararuby::graph
