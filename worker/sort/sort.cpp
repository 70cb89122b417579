#include "worker/sort/sort.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "worker/interface/sort_kind.h"
#include "worker/sort/sample_sort.h"

namespace pararuby::sort {
namespace {

// A copy of fewer pairs is too little memory to be worth saving.
constexpr std::int64_t kShortestCut = std::int64_t{1} << 22;

// vqsort has no 8-bit keys, and counting them is faster in any case.
void counting_sort(std::byte* column, std::int64_t count, bool is_signed,
                   const SortThreads& sort_threads) {
  constexpr int kValues = 256;
  std::array<std::atomic<std::int64_t>, kValues> totals{};
  sort_threads.for_each_tile({0, count}, [&](std::int64_t, IndexRange tile) {
    std::array<std::int64_t, kValues> counts{};
    for (std::int64_t i = tile.begin; i < tile.end; ++i) ++counts[std::to_integer<int>(column[i])];
    for (int value = 0; value < kValues; ++value) {
      if (counts[value] > 0) totals[value] += counts[value];
    }
  });
  sort_threads.for_each_tile({0, count}, [&](std::int64_t, IndexRange tile) {
    std::int64_t end = 0;
    for (int rank = 0; !tile.empty(); ++rank) {
      const int value = is_signed ? rank ^ (kValues / 2) : rank;
      end += totals[value];
      const std::int64_t size = std::clamp(end, tile.begin, tile.end) - tile.begin;
      std::memset(column + tile.begin, value, size);
      tile.begin += size;
    }
  });
}

}  // namespace

void sort_columns(const Dtypes& dtypes, std::span<std::byte* const> columns, std::int64_t count,
                  const SortThreads& sort_threads) {
  if (count < 2) return;
  if (count > kLongestQuickSort) sort_threads.caller().before_waiting();
  if (columns.size() == 2) {
    return sort_in_parts({columns[0], columns[1]}, count, std::max(count / 3, kShortestCut),
                         sort_threads);
  }

  const auto dtype = static_cast<v1::Dtype>(dtypes[0]);
  const Kind kind = kind_of(dtype);
  switch (traits_of(dtype).bytes) {
    case 1:
      return counting_sort(columns[0], count, kind == Kind::kSigned, sort_threads);
    case 2:
      return sample_sort(Numbers<std::int16_t>(kind, columns[0]), count, sort_threads);
    case 4:
      return sample_sort(Numbers<std::int32_t>(kind, columns[0]), count, sort_threads);
    default:
      return sample_sort(Numbers<std::int64_t>(kind, columns[0]), count, sort_threads);
  }
}

void merge_runs(const Dtypes& dtypes, std::span<const Bytes> columns, unsigned threads,
                const CallContext& caller) {
  std::vector<std::byte*> starts;
  for (const Bytes& column : columns) starts.push_back(column.data.get());
  const std::size_t count = columns[0].size / traits_of(static_cast<v1::Dtype>(dtypes[0])).bytes;

  const ThreadTeam team(threads);
  sort_columns(dtypes, starts, static_cast<std::int64_t>(count), {team, threads, caller});
}

}  // namespace pararuby::sort
