#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// Shares tiles among threads when a tile's outputs depend on all tiles before it, in one pass over
// memory. A thread prepares its tile in its cache and posts a summary. It then takes in the
// summaries of the tiles that others have had since its last, and completes its own.
//
// A thread waits for another only briefly, since that one may have lost its core. After that it
// works out the missing summary itself.
class Relay {
 public:
  // One thread's side. It sees every tile up to its last, in order. False means to stop.
  class Member {
   public:
    Member() = default;
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    virtual ~Member() = default;

    // Gives the summary, or null if it has none yet. The member must find out why in `complete`.
    virtual const std::int64_t* prepare(IndexRange tile) = 0;
    // For another thread's tile. With a null summary it must not disturb the prepared one.
    virtual bool pass(IndexRange tile, const std::int64_t* summary) = 0;
    virtual bool complete(IndexRange tile) = 0;
  };

  // A power of two. `bytes_per_element` is what a prepared tile keeps.
  static std::int64_t tile_size(const Work& work, std::int64_t bytes_per_element);
  // The start of a range, as far as one relay should go: that bounds its memory.
  static IndexRange first_leg(IndexRange indices, std::int64_t tile_size);
  // The first input's bytes for the tile that this one's thread is likely to take next. Fetching
  // them while a tile is written out keeps memory busy in both directions.
  static std::span<const std::byte> upcoming_input(const Work& work, IndexRange tile);

  // Only the last tile may be short.
  Relay(const Work& work, IndexRange leg, std::int64_t tile_size, int summary_words);

  // Returns true to the member that completed the last tile. A thread whose turn is over leaves
  // between tiles, and comes back as a new member.
  bool join(Member& member);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] IndexRange tile(std::int64_t number) const;
  void post(std::int64_t number, const std::int64_t* summary);
  const std::int64_t* posted(std::int64_t number);
  const std::int64_t* await(std::int64_t number, Clock::duration patience);

  const Work& work_;
  IndexRange leg_;
  std::int64_t tile_size_;
  std::int64_t tiles_;
  int summary_words_;
  std::vector<std::int64_t> posts_;  // for each tile, whether it is there and then the summary
  alignas(64) std::atomic<std::int64_t> next_ = 0;
};

}  // namespace pararuby::cpu
