#include "support/split/index_set.h"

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

IndexRange IndexSet::first(std::int64_t from) const {
  const auto found = begins_.upper_bound(from);
  return found == begins_.end() ? IndexRange{}
                                : IndexRange{std::max(found->second, from), found->first};
}

IndexRange IndexSet::last() const { return {begins_.rbegin()->second, begins_.rbegin()->first}; }

std::int64_t IndexSet::count_in(IndexRange indices) const {
  std::int64_t count = 0;
  for (auto next = begins_.upper_bound(indices.begin);
       next != begins_.end() && next->second < indices.end; ++next) {
    count += std::min(next->first, indices.end) - std::max(next->second, indices.begin);
  }
  return count;
}

void IndexSet::add(IndexRange indices) {
  if (indices.size() <= 0) return;
  auto next = begins_.lower_bound(indices.begin);
  for (; next != begins_.end() && next->second <= indices.end; next = begins_.erase(next)) {
    indices = {std::min(indices.begin, next->second), std::max(indices.end, next->first)};
    size_ -= next->first - next->second;
  }
  begins_.emplace_hint(next, indices.end, indices.begin);
  size_ += indices.size();
}

void IndexSet::remove(IndexRange indices) {
  if (indices.size() <= 0) return;
  auto next = begins_.upper_bound(indices.begin);
  while (next != begins_.end() && next->second < indices.end) {
    const auto [end, begin] = *next;
    size_ -= std::min(end, indices.end) - std::max(begin, indices.begin);
    if (begin < indices.begin) begins_.emplace_hint(next, indices.begin, begin);
    if (end > indices.end) {
      next->second = indices.end;
      return;
    }
    next = begins_.erase(next);
  }
}

void IndexSet::move_within(IndexRange indices, IndexSet& other) {
  for (IndexRange part = first(indices.begin); !part.empty() && part.begin < indices.end;
       part = first(part.end)) {
    other.add({part.begin, std::min(part.end, indices.end)});
  }
  remove(indices);
}

void IndexSet::move_lowest(double count, std::int64_t grain, IndexSet& other) {
  for (bool more = !empty(); more; more = !empty() && count > static_cast<double>(grain) / 2) {
    const IndexRange part = head_of(first(), count, grain);
    move_within(part, other);
    count -= static_cast<double>(part.size());
  }
}

void IndexSet::move_all(IndexSet& other) {
  for (const auto& [end, begin] : begins_) other.add({begin, end});
  *this = {};
}

}  // namespace pararuby::split
