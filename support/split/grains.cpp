#include "support/split/grains.h"

#include <algorithm>

namespace pararuby::split {

IndexRange head_of(IndexRange indices, double count, std::int64_t grain) {
  const double rounded = std::max(count, 0.0) + static_cast<double>(grain) / 2;
  if (rounded >= static_cast<double>(indices.size())) return indices;
  const std::int64_t size = std::min(static_cast<std::int64_t>(rounded), indices.size());
  const std::int64_t grains = std::max((indices.begin + size) / grain, indices.begin / grain + 1);
  return grains > indices.end / grain ? indices : IndexRange{indices.begin, grains * grain};
}

IndexRange tail_of(IndexRange indices, double count, std::int64_t grain) {
  const double rest = static_cast<double>(indices.size()) - count;
  if (rest < static_cast<double>(grain) / 2) return indices;
  const std::int64_t last_cut = (indices.end - 1) / grain * grain;
  return {std::max(indices.begin, std::min(head_of(indices, rest, grain).end, last_cut)),
          indices.end};
}

void move_lowest(IndexSet& from, double count, std::int64_t grain, IndexSet& to) {
  for (bool more = !from.empty(); more;
       more = !from.empty() && count > static_cast<double>(grain) / 2) {
    const IndexRange part = head_of(from.first(), count, grain);
    from.move_within(part, to);
    count -= static_cast<double>(part.size());
  }
}

}  // namespace pararuby::split
