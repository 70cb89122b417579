#include "worker/cpu/run/relay.h"

#include <algorithm>
#include <thread>

#include "proto/dtypes.h"
#include "support/thread_team.h"

namespace pararuby::cpu {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kCachedBytes = 256 << 10;  // fits the second level of any core's cache
constexpr std::int64_t kTilesPerThread = 16;
constexpr std::int64_t kMostTiles = 4096;

// A thread that has its core posts about when its neighbours do.
constexpr auto kLeastPatience = 20us;
// Giving up the core can cost this long, so shorter waits spin.
constexpr auto kTimeSlice = 1ms;

}  // namespace

std::int64_t Relay::tile_size(const Work& work, std::int64_t bytes_per_element) {
  const std::int64_t fair =
      std::max(work.indices.size() / (work.threads * kTilesPerThread), work.smallest_tile);
  const std::int64_t cached = kCachedBytes / std::max<std::int64_t>(bytes_per_element, 1);
  return std::max(
      power_of_two_within(std::min({fair, cached, work.largest_tile, work.indices.size()})),
      work.executable.layout.smallest_tree());
}

IndexRange Relay::first_leg(IndexRange indices, std::int64_t tile_size) {
  return {indices.begin, indices.begin + std::min(indices.size(), kMostTiles * tile_size)};
}

std::span<const std::byte> Relay::upcoming_input(const Work& work, IndexRange tile) {
  if (work.stage.inputs_size() == 0) return {};
  const std::int64_t ahead = std::min(work.threads * tile.size(), work.indices.end - tile.end);
  return {static_cast<const std::byte*>(work.job.input(0, tile.begin + ahead)),
          tile.size() * entry_size(work.stage.inputs(0))};
}

Relay::Relay(const Work& work, IndexRange leg, std::int64_t tile_size, int summary_words)
    : work_(work),
      leg_(leg),
      tile_size_(tile_size),
      tiles_((leg.size() + tile_size - 1) / tile_size),
      summary_words_(summary_words),
      posts_(tiles_ * (1 + summary_words)) {}

bool Relay::join(Member& member) {
  std::int64_t seen = 0;
  for (std::int64_t own = 0; !turn_is_over() && (own = next_++) < tiles_;) {
    if (!work_.job.wants(tile(own).begin)) return false;
    const Clock::time_point start = Clock::now();
    if (const std::int64_t* summary = member.prepare(tile(own))) post(own, summary);

    const Clock::duration patience = 2 * (Clock::now() - start) + kLeastPatience;
    for (; seen < own; ++seen) {
      const std::int64_t* summary = await(seen, patience);
      if (!work_.job.wants(tile(own).begin) || !member.pass(tile(seen), summary)) return false;
    }
    if (!member.complete(tile(own))) return false;
    ++seen;
  }
  return seen == tiles_;
}

IndexRange Relay::tile(std::int64_t number) const {
  const std::int64_t begin = leg_.begin + number * tile_size_;
  return {begin, begin + std::min(tile_size_, leg_.end - begin)};
}

void Relay::post(std::int64_t number, const std::int64_t* summary) {
  std::int64_t* const words = &posts_[number * (1 + summary_words_)];
  std::copy_n(summary, summary_words_, words + 1);
  std::atomic_ref(*words).store(1, std::memory_order_release);
}

const std::int64_t* Relay::posted(std::int64_t number) {
  std::int64_t* const words = &posts_[number * (1 + summary_words_)];
  return std::atomic_ref(*words).load(std::memory_order_acquire) == 0 ? nullptr : words + 1;
}

const std::int64_t* Relay::await(std::int64_t number, Clock::duration patience) {
  if (const std::int64_t* summary = posted(number)) return summary;
  const Clock::time_point start = Clock::now();
  for (Clock::duration waited{}; waited < patience; waited = Clock::now() - start) {
    if (const std::int64_t* summary = posted(number)) return summary;
    if (!work_.job.wants(tile(number).end)) break;
    if (patience > kTimeSlice) std::this_thread::yield();
  }
  return posted(number);
}

}  // namespace pararuby::cpu
