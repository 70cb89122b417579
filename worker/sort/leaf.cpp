#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <vector>

#include "worker/sort/sample_sort.h"

namespace pararuby::sort {
namespace {

// The sign of each zero, in order, or nothing if none is negative.
template <class Signed>
std::vector<bool> signs_of_zeros(std::span<const Signed> keys) {
  constexpr Signed kNegativeZero = Numbers<Signed>::kNegativeZero;
  std::vector<bool> signs;
  if (std::find(keys.begin(), keys.end(), kNegativeZero) == keys.end()) return signs;
  for (const Signed key : keys) {
    if (key == 0 || key == kNegativeZero) signs.push_back(key != 0);
  }
  return signs;
}

void sort_in_full(Pairs columns, std::int64_t begin, std::int64_t end, const hwy::Sorter& sorter) {
  std::int64_t index = begin + 1;
  while (index < end && columns.get(index - 1) <= columns.get(index)) ++index;
  if (index >= end) return;

  std::vector<hwy::uint128_t> keys(end - begin);
  for (index = begin; index < end; ++index) {
    const Pairs::Key key = columns.get(index);
    keys[index - begin] = {static_cast<std::uint64_t>(key), static_cast<std::uint64_t>(key >> 64)};
  }
  sorter(keys.data(), keys.size(), hwy::SortAscending());
  for (const hwy::uint128_t& key : keys) columns.put(begin++, Pairs::Key{key.hi} << 64 | key.lo);
}

}  // namespace

template <class Signed>
void sort_leaf(Numbers<Signed> columns, std::int64_t begin, std::span<Signed> keys) {
  constexpr Signed kNegativeZero = Numbers<Signed>::kNegativeZero;
  const auto signs = columns.has_two_zeros() ? signs_of_zeros<Signed>(keys) : std::vector<bool>();
  // Dealing keeps the order, so keys that are packed with their positions often need no more.
  if (!std::is_sorted(keys.begin(), keys.end())) {
    hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
  }
  if (!signs.empty()) {
    auto zero = std::lower_bound(keys.begin(), keys.end(), kNegativeZero);
    for (const bool negative : signs) *zero++ = negative ? kNegativeZero : 0;
  }
  for (const Signed key : keys) columns.put(begin++, key);
}

template void sort_leaf(Numbers<std::int16_t>, std::int64_t, std::span<std::int16_t>);
template void sort_leaf(Numbers<std::int32_t>, std::int64_t, std::span<std::int32_t>);
template void sort_leaf(Numbers<std::int64_t>, std::int64_t, std::span<std::int64_t>);

// vqsort is over twice as fast on one word as on two. So it sorts words that have a key's leading
// bits above its position, and only keys that tie in those bits may need more.
void sort_leaf(Pairs columns, std::int64_t begin, std::span<Pairs::Key> keys) {
  if (keys.empty()) return;
  const auto [lowest, highest] = std::minmax_element(keys.begin(), keys.end());
  const Pairs::Key origin = *lowest;
  const int position_bits = bit_length(keys.size());
  const int dropped = std::max(bit_length(*highest - origin) + position_bits - 63, 0);

  const std::int64_t count = std::ssize(keys);
  auto* const words = reinterpret_cast<std::int64_t*>(columns.high() + begin);
  for (std::int64_t i = 0; i < count; ++i) {
    words[i] = static_cast<std::int64_t>((keys[i] - origin) >> dropped) << position_bits | i;
  }
  const hwy::Sorter sorter;
  sorter(words, keys.size(), hwy::SortAscending());

  const std::int64_t position_mask = (std::int64_t{1} << position_bits) - 1;
  for (std::int64_t i = 0; i < count;) {
    const std::int64_t first = i;
    const std::int64_t last_tied = words[i] | position_mask;
    for (; i < count && words[i] <= last_tied; ++i) {
      columns.put(begin + i, keys[words[i] & position_mask]);
    }
    if (i - first > 1) sort_in_full(columns, begin + first, begin + i, sorter);
  }
}

}  // namespace pararuby::sort
