#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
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

// One thread's sorts, with Highway's vqsort. Both put the keys into the columns from `begin` on,
// stably by rank, and spoil `keys`.
template <class Signed>
void sort_leaf(Numbers<Signed> columns, std::int64_t begin, std::span<Signed> keys);
void sort_leaf(Pairs columns, std::int64_t begin, std::span<Pairs::Key> keys);

// Sorts pairs with a copy of about `longest` of them at most, by first cutting them in place into
// ranges of keys. That loses no order, since pairs that tie are the same. Only a few sorted runs
// still take a whole copy, to be merged.
void sort_in_parts(Pairs columns, std::int64_t count, std::int64_t longest,
                   const SortThreads& sort_threads);

}  // namespace pararuby::sort
