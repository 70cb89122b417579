
#include <algorithm>
#include <vector>

#include "worker/sort/merge.h"
#include "worker/sort/sample_sort.h"

namespace pararuby::sort {
namespace {

constexpr std::int64_t kPivotSamples = 1023;
// Only keys that were chosen to defeat the samples need more.
constexpr int kMostCuts = 8;

Pairs::Key median_of_samples(Pairs columns, std::int64_t count) {
  std::vector<Pairs::Key> keys = sample_of(columns, {0, count}, std::min(count, kPivotSamples));
  return keys[keys.size() / 2];
}

// Gives the end of the keys below the pivot. It has no branch, since none could be predicted.
std::int64_t partition_tile(Pairs columns, IndexRange tile, Pairs::Key pivot) {
  std::int64_t middle = tile.begin;
  for (std::int64_t i = tile.begin; i < tile.end; ++i) {
    const Pairs::Key key = columns.get(i);
    columns.put(i, columns.get(middle));
    columns.put(middle, key);
    middle += static_cast<std::int64_t>(key < pivot);
  }
  return middle;
}

// Each tile is cut by itself, and then what lies on the wrong side of the middle changes places.
std::int64_t partition(Pairs columns, std::int64_t count, Pairs::Key pivot,
                       const SortThreads& sort_threads) {
  std::vector<IndexRange> lows(sort_threads.tiles_in({0, count}));
  std::vector<IndexRange> highs(lows.size());
  sort_threads.for_each_tile({0, count}, [&](std::int64_t number, IndexRange tile) {
    lows[number] = {tile.begin, partition_tile(columns, tile, pivot)};
    highs[number] = {lows[number].end, tile.end};
  });
  std::int64_t middle = 0;
  for (const IndexRange low : lows) middle += low.size();

  struct Swap {
    IndexRange high;
    std::int64_t low;
  };
  std::vector<Swap> swaps;
  auto low = lows.begin();
  for (IndexRange high : highs) {
    high.end = std::min(high.end, middle);
    while (high.begin < high.end) {
      while ((low->begin = std::max(low->begin, middle)) >= low->end) ++low;
      const std::int64_t size = std::min(high.size(), low->size());
      swaps.push_back({{high.begin, high.begin + size}, low->begin});
      high.begin += size;
      low->begin += size;
    }
  }
  sort_threads.for_each(std::ssize(swaps), [&](std::int64_t number) {
    const Swap swap = swaps[number];
    for (std::uint64_t* const column : {columns.high(), columns.low()}) {
      std::swap_ranges(column + swap.high.begin, column + swap.high.end, column + swap.low);
    }
  });
  return middle;
}

void cut_and_sort(Pairs columns, std::int64_t count, std::int64_t longest, int cuts,
                  const SortThreads& sort_threads) {
  if (count <= longest || cuts == kMostCuts ||
      !find_runs(columns, {0, count}, cuts == 0 ? kMostRuns : 1, sort_threads).empty()) {
    return sample_sort(columns, count, sort_threads);
  }
  const Pairs::Key pivot = median_of_samples(columns, count);
  std::int64_t middle = partition(columns, count, pivot, sort_threads);
  // The pivot is the least key, and there is a greater one.
  if (middle == 0) middle = partition(columns, count, pivot + 1, sort_threads);
  cut_and_sort(columns, middle, longest, cuts + 1, sort_threads);
  cut_and_sort(columns.from(middle), count - middle, longest, cuts + 1, sort_threads);
}

}  // namespace

void sort_in_parts(Pairs columns, std::int64_t count, std::int64_t longest,
                   const SortThreads& sort_threads) {
  cut_and_sort(columns, count, longest, 0, sort_threads);
}

}  // namespace pararuby::sort
