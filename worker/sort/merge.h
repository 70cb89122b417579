// Finding and merging the ascending runs of columns, which are Numbers or Pairs.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "worker/sort/sort_threads.h"

namespace pararuby::sort {

// It takes three passes to merge these. A fourth would cost more than sorting them afresh.
inline constexpr std::int64_t kMostRuns = 8;

// Where each run ends, or nothing if there are more than `most`. Data in no order is soon given up.
template <class Columns>
std::vector<std::int64_t> find_runs(Columns columns, IndexRange indices, std::int64_t most,
                                    const SortThreads& sort_threads) {
  std::vector<std::int64_t> ends(most, indices.end);
  std::atomic<std::int64_t> found = 1;
  sort_threads.for_each_tile(
      {indices.begin + 1, indices.end}, [&, columns](std::int64_t, IndexRange tile) {
        if (found > most) return;
        for (std::int64_t i = tile.begin; i < tile.end; ++i) {
          if (columns.rank(columns.get(i - 1)) <= columns.rank(columns.get(i))) continue;
          const std::int64_t slot = found++;
          if (slot >= most) return;
          ends[slot] = i;
        }
      });
  ends.resize(found > most ? 0 : found.load());
  std::sort(ends.begin(), ends.end());
  return ends;
}

// Merges two neighbouring runs. Of ties, the left one's come first. `scratch` is indexed as the
// columns are.
template <class Columns>
void merge_neighbours(Columns columns, IndexRange left, IndexRange right,
                      typename Columns::Key* scratch, const SortThreads& sort_threads) {
  const IndexRange both{left.begin, right.end};
  sort_threads.for_each_tile(both, [=](std::int64_t, IndexRange tile) {
    for (std::int64_t i = tile.begin; i < tile.end; ++i) scratch[i] = columns.get(i);
  });
  sort_threads.for_each_tile(both, [=](std::int64_t, IndexRange tile) {
    const auto right_is_first = [=](std::int64_t from_left, std::int64_t from_right) {
      return columns.rank(scratch[from_right]) < columns.rank(scratch[from_left]);
    };
    // The next elements of the two runs always have indices with this sum.
    const std::int64_t sum = tile.begin + right.begin;
    std::int64_t from_left = std::max(left.begin, sum - right.end);
    for (std::int64_t high = std::min(left.end, tile.begin); from_left < high;) {
      const std::int64_t middle = from_left + (high - from_left) / 2;
      if (right_is_first(middle, sum - middle - 1)) {
        high = middle;
      } else {
        from_left = middle + 1;
      }
    }

    std::int64_t from_right = sum - from_left;
    std::int64_t to = tile.begin;
    for (; to < tile.end && from_left < left.end && from_right < right.end; ++to) {
      // With no branch, since none could be predicted.
      const std::int64_t right_wins = right_is_first(from_left, from_right);
      columns.put(to, scratch[from_left + ((from_right - from_left) & -right_wins)]);
      from_right += right_wins;
      from_left += 1 - right_wins;
    }
    std::int64_t rest = from_left < left.end ? from_left : from_right;
    while (to < tile.end) columns.put(to++, scratch[rest++]);
  });
}

template <class Columns>
void merge_runs(Columns columns, std::int64_t begin, std::vector<std::int64_t> ends,
                typename Columns::Key* scratch, const SortThreads& sort_threads) {
  while (ends.size() > 1) {
    std::int64_t next = begin;
    for (auto end = ends.begin(); ends.end() - end > 1; next = *end++) {
      merge_neighbours(columns, {next, end[0]}, {end[0], end[1]}, scratch, sort_threads);
      end = ends.erase(end);
    }
  }
}

}  // namespace pararuby::sort
