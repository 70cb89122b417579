#include "worker/sort/sample_sort.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/memory/bytes.h"
#include "worker/sort/buckets.h"
#include "worker/sort/merge.h"

namespace pararuby::sort {
namespace {

// Fewer are not worth splitting.
constexpr std::int64_t kShortestSplit = 1 << 15;
// A leaf should fit a core's cache, and the largest must end soon after a cancellation.
constexpr std::int64_t kUsualLeaf = 1 << 13;
constexpr std::int64_t kLargestLeaf = 1 << 22;
// Beyond this, the places being written to no longer fit the cache.
constexpr std::int64_t kMostBuckets = 1024;
constexpr std::int64_t kSamplesPerBucket = 16;

// Threads deal the keys into buckets, keeping their order, and then each bucket is a leaf. One that
// skewed data has overfilled is sorted as the whole was.
template <class Columns>
class SampleSort {
  using Key = typename Columns::Key;
  using KeyBuckets = Buckets<Key, typename Columns::Distance>;

 public:
  SampleSort(Columns columns, std::int64_t count, const SortThreads& sort_threads)
      : columns_(columns), count_(count), sort_threads_(sort_threads) {}

  void sort(IndexRange indices) {
    std::vector<std::int64_t> ends = find_runs(columns_, indices, kMostRuns, sort_threads_);
    if (ends.size() == 1) return;
    if (scratch_.size == 0) scratch_ = allocate_bytes(count_ * sizeof(Key));
    if (!ends.empty())
      return merge_runs(columns_, indices.begin, std::move(ends), keys(), sort_threads_);
    if (indices.size() >= kShortestSplit) return sort_buckets(deal(indices), indices);

    for (std::int64_t i = indices.begin; i < indices.end; ++i) keys()[i] = columns_.get(i);
    sort_as_leaf(indices);
  }

 private:
  [[nodiscard]] Key* keys() const { return reinterpret_cast<Key*>(scratch_.data.get()); }

  void sort_as_leaf(IndexRange leaf) const {
    sort_leaf(columns_, leaf.begin, std::span<Key>(keys() + leaf.begin, leaf.size()));
  }

  // Leaves the keys in the scratch memory, and gives each bucket's place there.
  std::vector<IndexRange> deal(IndexRange indices) const {
    const std::int64_t wanted = std::min(indices.size() / kUsualLeaf, kMostBuckets);
    const KeyBuckets buckets(sample_of(columns_, indices, wanted * kSamplesPerBucket),
                             kSamplesPerBucket);

    // For each tile, first how many it has for each bucket, and then where the next one goes.
    std::vector<std::vector<std::int64_t>> places(sort_threads_.tiles_in(indices));
    sort_threads_.for_each_tile(indices, [&](std::int64_t number, IndexRange tile) {
      places[number].resize(buckets.count());
      count_tile(columns_, buckets.finder(), tile, places[number].data());
    });
    std::vector<IndexRange> all(buckets.count());
    std::int64_t next = indices.begin;
    for (std::int64_t bucket = 0; bucket < buckets.count(); ++bucket) {
      all[bucket].begin = next;
      for (std::vector<std::int64_t>& own : places) next += std::exchange(own[bucket], next);
      all[bucket].end = next;
    }
    sort_threads_.for_each_tile(indices, [&](std::int64_t number, IndexRange tile) {
      deal_tile(columns_, buckets.finder(), tile, places[number].data(), keys());
    });
    return all;
  }

  // These two take copies, which their stores cannot be suspected of changing.
  static void count_tile(Columns columns, typename KeyBuckets::Finder bucket_of, IndexRange tile,
                         std::int64_t* counts) {
    for (std::int64_t i = tile.begin; i < tile.end; ++i) {
      ++counts[bucket_of(columns.rank(columns.get(i)))];
    }
  }

  static void deal_tile(Columns columns, typename KeyBuckets::Finder bucket_of, IndexRange tile,
                        std::int64_t* places, Key* keys) {
    constexpr std::int64_t kCacheLine = 64 / sizeof(Key);
    for (std::int64_t i = tile.begin; i < tile.end; ++i) {
      const Key key = columns.get(i);
      Key* const to = keys + places[bucket_of(columns.rank(key))]++;
      *to = key;
      // There are more streams than the processor follows by itself.
      __builtin_prefetch(to + kCacheLine, 1);
    }
  }

  void sort_buckets(std::vector<IndexRange> buckets, IndexRange whole) {
    // The largest go first, so that no thread is left alone with one.
    std::sort(buckets.begin(), buckets.end(),
              [](IndexRange one, IndexRange other) { return one.size() > other.size(); });
    const std::int64_t fair = whole.size() / (2 * std::int64_t{sort_threads_.threads()});
    const std::int64_t largest = std::clamp(fair, kShortestSplit, kLargestLeaf);
    auto next = buckets.begin();
    for (; next != buckets.end() && next->size() > largest; ++next) {
      sort_threads_.for_each_tile(
          *next, [columns = columns_, keys = keys()](std::int64_t, IndexRange tile) {
            for (std::int64_t i = tile.begin; i < tile.end; ++i) columns.put(i, keys[i]);
          });
      sort(*next);
    }
    sort_threads_.for_each(buckets.end() - next,
                           [&](std::int64_t leaf) { sort_as_leaf(next[leaf]); });
  }

  Columns columns_;
  std::int64_t count_;
  const SortThreads& sort_threads_;
  Bytes scratch_;
};

}  // namespace

template <class Columns>
void sample_sort(Columns columns, std::int64_t count, const SortThreads& sort_threads) {
  SampleSort<Columns>(columns, count, sort_threads).sort({0, count});
}

template void sample_sort(Numbers<std::int16_t>, std::int64_t, const SortThreads&);
template void sample_sort(Numbers<std::int32_t>, std::int64_t, const SortThreads&);
template void sample_sort(Numbers<std::int64_t>, std::int64_t, const SortThreads&);
template void sample_sort(Pairs, std::int64_t, const SortThreads&);

}  // namespace pararuby::sort
