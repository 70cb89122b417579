#pragma once

#include <cstdint>
#include <map>

#include "support/index_range.h"

namespace pararuby::split {

// A set of indices, kept as the fewest ranges.
class IndexSet {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // The first range from an index on, or an empty one.
  [[nodiscard]] IndexRange first(std::int64_t from = 0) const;
  [[nodiscard]] IndexRange last() const;  // of a set that is not empty
  [[nodiscard]] std::int64_t count_in(IndexRange indices) const;

  void add(IndexRange indices);
  void remove(IndexRange indices);

  // These move indices to another set. A range is cut only at a multiple of the grain, so the
  // count is rounded, though never to nothing.
  void move_within(IndexRange indices, IndexSet& other);
  void move_lowest(double count, std::int64_t grain, IndexSet& other);
  void move_all(IndexSet& other);

 private:
  std::map<std::int64_t, std::int64_t> begins_;  // by end
  std::int64_t size_ = 0;
};

// About `count` indices from the start of a range, ending with it or at a multiple of the grain.
IndexRange head_of(IndexRange indices, double count, std::int64_t grain);
// The same from its end.
IndexRange tail_of(IndexRange indices, double count, std::int64_t grain);

}  // namespace pararuby::split
