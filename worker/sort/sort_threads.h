#pragma once

#include <cstdint>
#include <functional>

#include "support/call_context.h"
#include "support/index_range.h"
#include "support/thread_team.h"

namespace pararuby::sort {

// The threads that work on one sort.
class SortThreads {
 public:
  SortThreads(const ThreadTeam& team, unsigned threads, const CallContext& caller)
      : team_(team), threads_(threads), caller_(caller) {}

  [[nodiscard]] unsigned threads() const { return threads_; }
  [[nodiscard]] const CallContext& caller() const { return caller_; }

  // As in ThreadTeam, but it looks for a cancellation before each.
  void for_each(std::int64_t count, const std::function<void(std::int64_t)>& work) const;

  // The same for the tiles of a range, each with its number. There are `tiles_in(indices)`.
  void for_each_tile(IndexRange indices,
                     const std::function<void(std::int64_t, IndexRange)>& work) const;
  [[nodiscard]] std::int64_t tiles_in(IndexRange indices) const;

 private:
  [[nodiscard]] std::int64_t tile_size(IndexRange indices) const;

  const ThreadTeam& team_;
  unsigned threads_;
  const CallContext& caller_;
};

}  // namespace pararuby::sort
