#include "worker/cpu/run/tile_queue.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "support/thread_team.h"

namespace pararuby::cpu {
namespace {

using namespace std::chrono_literals;

// With loops, a thread starts on one group and goes by the clock.
constexpr auto kShortTile = 30us;
constexpr auto kLongTile = 120us;
constexpr int kSlowerClockForBatches = 8;
// Tiles shrink near the end, so that no thread is left alone with much.
constexpr std::int64_t kTilesLeftPerThread = 4;

}  // namespace

bool TileQueue::drain(const std::function<void(IndexRange)>& run_tile) {
  if (!work_.job.may_wait()) {
    run_tile(work_.indices);
    work_.job.note_progress(work_.indices.size());
    return true;
  }
  const bool timed = work_.executable.layout.has_loops;
  std::int64_t size = timed ? work_.smallest_tile : work_.largest_tile;
  for (auto start = std::chrono::steady_clock::now(); !turn_is_over();) {
    const std::int64_t left = work_.indices.end - next_;
    const std::int64_t fair = power_of_two_within(left / (work_.threads * kTilesLeftPerThread));
    size = std::clamp(std::min(size, fair), work_.smallest_tile, work_.largest_tile);
    const IndexRange tile = take(size);
    if (tile.empty() || !work_.job.wants(tile.begin)) return true;
    run_tile(tile);
    work_.job.note_progress(tile.size());
    if (!timed) continue;

    const auto now = std::chrono::steady_clock::now();
    auto elapsed = now - std::exchange(start, now);
    if (work_.executable.layout.has_batches) elapsed /= kSlowerClockForBatches;
    if (elapsed < kShortTile && tile.size() == size) size *= 2;
    if (elapsed > kLongTile) size = power_of_two_within(size / (1 + elapsed / kLongTile));
  }
  return false;
}

IndexRange TileQueue::take(std::int64_t size) {
  IndexRange tile{next_, 0};
  do {
    tile.end =
        tile.begin + std::min(size - (tile.begin - origin_) % size, work_.indices.end - tile.begin);
  } while (!next_.compare_exchange_weak(tile.begin, tile.end));
  return tile;
}

}  // namespace pararuby::cpu
