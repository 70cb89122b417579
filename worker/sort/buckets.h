#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/sort_keys.h"

namespace pararuby::sort {

// Ranges of ranks that each hold about as much of a sample. A rank's leading bits name its cell,
// and a table has each cell's bucket, which is several times as fast as a search among splitters.
// Bucket 0 is below the whole sample, and the last is above it.
template <class Key, class Distance>
class Buckets {
 public:
  // What a loop needs of them, small enough for its registers.
  struct Finder {
    Key lowest;
    Key highest;
    int shift;
    std::uint16_t last;
    const std::uint16_t* table;

    [[nodiscard]] std::uint16_t operator()(Key rank) const {
      if (rank < lowest) [[unlikely]]
        return 0;
      if (rank > highest) [[unlikely]]
        return last;
      return table[cell(rank)];
    }

    [[nodiscard]] Distance distance(Key rank) const { return static_cast<Distance>(rank) - lowest; }
    [[nodiscard]] std::size_t cell(Key rank) const { return distance(rank) >> shift; }
  };

  // `sample` is in order, and longer than `per_bucket`. Unless it is all one rank, its first and
  // last fall in different buckets.
  Buckets(const std::vector<Key>& sample, std::size_t per_bucket)
      : finder_{sample.front(), sample.back(), 0, 0, nullptr} {
    finder_.shift = std::max(bit_length(finder_.distance(sample.back())) - kCellBits, 0);
    std::uint16_t bucket = 1;
    std::size_t held = 0;
    for (auto next = sample.begin(); next != sample.end();) {
      const std::size_t cell = finder_.cell(*next);
      std::size_t in_cell = 0;
      for (; next != sample.end() && finder_.cell(*next) == cell; ++next) ++in_cell;
      table_.resize(cell, bucket);
      if (held > 0 && held + in_cell > per_bucket) {
        ++bucket;
        held = 0;
      }
      table_.push_back(bucket);
      held += in_cell;
    }
    finder_.last = bucket + 1;
    finder_.table = table_.data();
  }
  Buckets(const Buckets&) = delete;
  Buckets& operator=(const Buckets&) = delete;

  [[nodiscard]] std::int64_t count() const { return finder_.last + 1; }
  [[nodiscard]] Finder finder() const { return finder_; }

 private:
  // Floats of both signs then still have 32 cells between one power of two and the next.
  static constexpr int kCellBits = 16;

  Finder finder_;
  std::vector<std::uint16_t> table_;
};

}  // namespace pararuby::sort
