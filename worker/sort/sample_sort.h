#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/sort_keys.h"
#include "worker/sort/sort_threads.h"

namespace pararuby::sort {

// One rank from each of equal steps, at a scattered place so that no period in the data matches.
// They come in order.
template <class Columns>
std::vector<typename Columns::Key> sample_of(Columns columns, IndexRange indices,
                                             std::int64_t size) {
  std::vector<typename Columns::Key> ranks(size);
  const std::int64_t step = indices.size() / size;
  for (std::int64_t i = 0; i < size; ++i) {
    const std::uint64_t scattered = (i + indices.size()) * 0x9e3779b97f4a7c15;
    const auto place = static_cast<std::int64_t>((scattered >> 20) % step);
    ranks[i] = columns.rank(columns.get(indices.begin + i * step + place));
  }
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

// Sorts Pairs, or Numbers of 16 bits or more, stably by rank.
template <class Columns>
void sample_sort(Columns columns, std::int64_t count, const SortThreads& sort_threads);

}  // namespace pararuby::sort
