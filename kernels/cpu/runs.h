// Keeps track of the elements that a function's speculative version computes ahead of the sink.
#pragma once

#include "kernels/cpu/call.h"
#include "kernels/cpu/memory.h"

namespace pararuby::kernels {

// Elements in a call, from `begin` up to `end`, that lie in one row and inside every band.
struct Run {
  Integer begin;
  Integer end;

  // Cuts it down to the row that has the element `done`, and returns that row's number.
  PARARUBY_INLINE Integer cut_to_row(Integer first, Integer done, Integer length) {
    if (length <= 0) return 0;
    const Integer row = divide_unsigned(first + done, length);
    const Integer start = row * length - first;
    if (length < end - start) end = start + length;
    if (start > begin) begin = start;
    return row;
  }
};

// The fixed offsets at which a run reads one window.
class RunReads {
 public:
  // The call's first element has that place in a window of that length.
  PARARUBY_INLINE RunReads(Run run, Integer place, Integer length)
      : place_(place + run.begin), starts_(group_starts(length, run.end - run.begin)) {}

  // Adds an offset, and says whether all of the run's reads there are inside the window.
  PARARUBY_INLINE bool fit(Integer offset) {
    furthest_ = offset > furthest_ ? offset : furthest_;
    return less_unsigned(wrapping_add(place_, offset), starts_);
  }

  // Only this one needs fetching ahead. The others read what it has brought into the cache.
  [[nodiscard]] PARARUBY_INLINE Integer furthest() const { return furthest_; }

 private:
  Integer place_;
  Integer starts_;
  Integer furthest_ = kLowest;
};

// A window is gone over from end to end, though perhaps by columns. Memory is faster in order, so
// this fetches that way, as much as is read and well ahead of it.
class Forerunner {
 public:
  template <int kWidth, class T>
  PARARUBY_INLINE void follow(const T* entries) {
    constexpr Integer kLead = 16384;
    const auto place = reinterpret_cast<Integer>(entries);
    if (!less_unsigned(next_ - place, 3 * kLead)) next_ = place + kLead;
    if (next_ - place >= 2 * kLead) return;
    fetch_for_later<kWidth>(
        reinterpret_cast<const T*>(next_));  // NOLINT(performance-no-int-to-ptr)
    next_ += kWidth * Integer{sizeof(T)};
  }

 private:
  Integer next_ = 0;
};

// The last group of a run overlaps the one before, so groups of kWidth may start anywhere. Their
// results wait in a buffer, from which the sink takes its own groups, or go straight to a store's
// outputs.
template <Integer kWidth, Integer kGroupSize>
class Lookahead {
 public:
  static constexpr Integer kLength = 512;
  static constexpr Integer kRoom = kLength + 2 * kWidth;

  PARARUBY_INLINE explicit Lookahead(const Call& call) : retry_(call.is_short ? kHighest : 0) {}

  [[nodiscard]] PARARUBY_INLINE bool holds(Integer done) const { return done + kGroupSize <= end_; }
  [[nodiscard]] PARARUBY_INLINE bool should_try(Integer done) const {
    return !holds(done) && done >= retry_;
  }
  // The last of the sink's groups that it holds.
  [[nodiscard]] PARARUBY_INLINE Integer last_group() const {
    return (end_ & -kGroupSize) - kGroupSize;
  }

  // How far to go from `done`, and the entry for element 0 of a buffer that then has room for it.
  static PARARUBY_INLINE Integer limit(Integer done, Integer until) {
    return until - done < kLength + kWidth ? until : done + kLength;
  }
  template <class T>
  static PARARUBY_INLINE T* origin(T* buffer, Integer done) {
    return buffer + kWidth - done;
  }

  // Where the function keeps giving up, it tries less and less often.
  PARARUBY_INLINE void finish(Integer done, Integer end) {
    constexpr Integer kLongestPause = 64 * kGroupSize;
    end_ = end;
    if (holds(done)) pause_ = 0;
    retry_ = done + pause_;
    if (!holds(done) && pause_ < kLongestPause) pause_ = 2 * pause_ + kGroupSize;
  }

 private:
  Integer end_ = 0;
  Integer retry_;
  Integer pause_ = 0;
};

}  // namespace pararuby::kernels
