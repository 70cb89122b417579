#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "support/index_range.h"

namespace pararuby {

// A set of positions, kept as the fewest ranges. A Range has a `begin` and an `end`.
template <class Range>
class IntervalSet {
 public:
  using Position = decltype(Range::begin);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Position size() const { return size_; }

  // The first range from a position on, or an empty one.
  [[nodiscard]] Range first(Position from = 0) const {
    const auto found = begins_.upper_bound(from);
    return found == begins_.end() ? Range{} : Range{std::max(found->second, from), found->first};
  }

  // Of a set that is not empty.
  [[nodiscard]] Range last() const { return {begins_.rbegin()->second, begins_.rbegin()->first}; }

  // These three give ranges in order.
  [[nodiscard]] std::vector<Range> ranges() const {
    return empty() ? std::vector<Range>() : ranges_in({begins_.begin()->second, last().end});
  }

  [[nodiscard]] std::vector<Range> ranges_in(Range whole) const {
    std::vector<Range> parts;
    visit(whole, [&](Range part) { parts.push_back(part); });
    return parts;
  }

  [[nodiscard]] std::vector<Range> gaps_in(Range whole) const {
    std::vector<Range> gaps;
    visit(whole, [&](Range part) {
      if (whole.begin < part.begin) gaps.push_back({whole.begin, part.begin});
      whole.begin = part.end;
    });
    if (whole.begin < whole.end) gaps.push_back(whole);
    return gaps;
  }

  [[nodiscard]] Position count_in(Range whole) const {
    Position count = 0;
    visit(whole, [&](Range part) { count += part.end - part.begin; });
    return count;
  }

  void add(Range range) {
    if (range.end <= range.begin) return;
    auto next = begins_.lower_bound(range.begin);
    for (; next != begins_.end() && next->second <= range.end; next = begins_.erase(next)) {
      range = {std::min(range.begin, next->second), std::max(range.end, next->first)};
      size_ -= next->first - next->second;
    }
    begins_.emplace_hint(next, range.end, range.begin);
    size_ += range.end - range.begin;
  }

  void remove(Range range) {
    if (range.end <= range.begin) return;
    auto next = begins_.upper_bound(range.begin);
    while (next != begins_.end() && next->second < range.end) {
      const auto [end, begin] = *next;
      size_ -= std::min(end, range.end) - std::max(begin, range.begin);
      if (begin < range.begin) begins_.emplace_hint(next, range.begin, begin);
      if (end > range.end) {
        next->second = range.end;
        return;
      }
      next = begins_.erase(next);
    }
  }

  // These two move positions to another set.
  void move_within(Range whole, IntervalSet& other) {
    visit(whole, [&](Range part) { other.add(part); });
    remove(whole);
  }

  void move_all(IntervalSet& other) {
    for (const auto& [end, begin] : begins_) other.add({begin, end});
    *this = {};
  }

 private:
  // Each part of `whole` that is in the set.
  template <class Visitor>
  void visit(Range whole, const Visitor& visitor) const {
    if (whole.end <= whole.begin) return;
    for (auto next = begins_.upper_bound(whole.begin);
         next != begins_.end() && next->second < whole.end; ++next) {
      visitor(Range{std::max(next->second, whole.begin), std::min(next->first, whole.end)});
    }
  }

  std::map<Position, Position> begins_;  // by end
  Position size_ = 0;
};

using IndexSet = IntervalSet<IndexRange>;

}  // namespace pararuby
