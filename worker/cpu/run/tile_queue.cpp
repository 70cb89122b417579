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

TileQueue::TileQueue(const Work& work, std::int64_t origin) : work_(work), origin_(origin) {
  if (!work.job.may_wait() && work.threads == 1) return;
  const std::int64_t count = work.job.may_wait() ? 1 : work.threads;
  stripes_ = std::vector<Stripe>(count);
  std::int64_t begin = work.indices.begin;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t end = work.indices.begin + work.indices.size() / count * (i + 1);
    end = i + 1 == count ? work.indices.end
                         : std::max(end - (end - origin) % work.smallest_tile, begin);
    stripes_[i].next = std::exchange(begin, end);
    stripes_[i].end = end;
  }
}

bool TileQueue::drain(FunctionRef<void(IndexRange)> run_tile) {
  if (stripes_.empty()) run_tile(work_.indices);
  for (std::size_t i = 0; i < stripes_.size(); ++i) {
    if (!drain(stripes_[(place_in_team() + i) % stripes_.size()], run_tile)) return false;
  }
  return true;
}

bool TileQueue::drain(Stripe& stripe, FunctionRef<void(IndexRange)> run_tile) {
  const std::int64_t shares = stripes_.size() > 1 ? 2 : work_.threads * kTilesLeftPerThread;
  const bool timed = work_.executable.layout.has_loops;
  std::int64_t size = timed ? work_.smallest_tile : work_.largest_tile;
  auto start = timed ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  while (!turn_is_over()) {
    const std::int64_t fair = power_of_two_within((stripe.end - stripe.next) / shares);
    size = std::clamp(std::min(size, fair), work_.smallest_tile, work_.largest_tile);
    const IndexRange tile = take(stripe, size);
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

IndexRange TileQueue::take(Stripe& stripe, std::int64_t size) const {
  IndexRange tile{stripe.next, 0};
  do {
    tile.end = tile.begin + std::min(size - (tile.begin - origin_) % size, stripe.end - tile.begin);
  } while (!stripe.next.compare_exchange_weak(tile.begin, tile.end));
  return tile;
}

}  // namespace pararuby::cpu
