#include "worker/sort/sort_threads.h"

#include <algorithm>

namespace pararuby::sort {
namespace {

// Worth another thread, and soon over after a cancellation.
constexpr std::int64_t kSmallestTile = 1 << 14;
constexpr std::int64_t kLargestTile = 1 << 22;
constexpr std::int64_t kTilesPerThread = 8;

}  // namespace

void SortThreads::for_each(std::int64_t count,
                           const std::function<void(std::int64_t)>& work) const {
  team_.for_each(threads_, count, [&](std::int64_t item) {
    caller_.throw_if_stopped();
    work(item);
  });
}

void SortThreads::for_each_tile(IndexRange indices,
                                const std::function<void(std::int64_t, IndexRange)>& work) const {
  const std::int64_t size = tile_size(indices);
  for_each(tiles_in(indices), [&](std::int64_t tile) {
    const std::int64_t begin = indices.begin + tile * size;
    work(tile, {begin, std::min(begin + size, indices.end)});
  });
}

std::int64_t SortThreads::tiles_in(IndexRange indices) const {
  return (indices.size() + tile_size(indices) - 1) / tile_size(indices);
}

std::int64_t SortThreads::tile_size(IndexRange indices) const {
  return std::clamp(indices.size() / (threads_ * kTilesPerThread) + 1, kSmallestTile, kLargestTile);
}

}  // namespace pararuby::sort
