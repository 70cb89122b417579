// IN_BAND for a kernel's groups.
#pragma once

#include "kernels/cpu/call.h"

namespace pararuby::kernels {

// The answer for a group, and for how many elements from its first it stays the same.
struct BandRun {
  Integer length;
  bool inside;
};

inline __attribute__((noinline)) BandRun band_run(Integer index, Integer group_size, Integer period,
                                                  Integer low, Integer high) {
  constexpr Integer kLongest = 1L << 40;  // far more than a call has
  const auto limited = [](Integer length) { return length < kLongest ? length : kLongest; };
  if (period <= 0) return {kLongest, false};
  if (low <= 0 && high >= period) return {kLongest, true};

  const Integer place = index % period;
  if (place < low) return {limited((low < period ? low : period) - place), false};
  const Integer end = high < period ? high : period;
  if (place < end && end - place >= group_size)
    return {limited(end - place - group_size + 1), true};
  return {limited(period - place), false};
}

// It divides only where the answer may change, which is a few times in a row of a stencil. A short
// group is never inside, so code for the interior can count on consecutive lanes.
class Band {
 public:
  PARARUBY_INLINE Band(const Call& call, Integer group_size, Integer parameter)
      : call_(call),
        group_size_(group_size),
        parameter_(parameter),
        until_(call.is_short ? kHighest : 0) {}

  // `done` never goes down.
  PARARUBY_INLINE bool holds(Integer done) {
    if (PARARUBY_UNLIKELY(done >= until_)) {
      const Integer* const words = call_.parameters + parameter_;
      const BandRun run = band_run(call_.first + done, group_size_, words[0], words[1], words[2]);
      until_ = done + run.length;
      inside_ = run.inside;
    }
    return inside_;
  }

  // Where the groups from `done` stop being wholly inside, or the limit if that is sooner.
  PARARUBY_INLINE Integer inside_until(Integer done, Integer limit) {
    const Integer end = holds(done) ? (until_ - 1 + group_size_) & -group_size_ : done;
    return end < limit ? end : limit;
  }

 private:
  const Call& call_;
  Integer group_size_;
  Integer parameter_;
  Integer until_;
  bool inside_ = false;
};

}  // namespace pararuby::kernels
