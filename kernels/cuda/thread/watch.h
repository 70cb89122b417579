// How a thread reports faults and learns that its work is no longer wanted. A kernel never traps,
// since that would end CUDA for the whole process.
//
// A stage's functions take one of these, and return false if they have no result.
#pragma once

#include "kernels/cuda/call.h"
#include "kernels/cuda/tuning.h"

namespace pararuby::kernels {

PARARUBY_INLINE Report& report_of(const Call& call) { return *pointer_to<Report>(call.report); }

template <class T>
PARARUBY_INLINE T read_afresh(const T& shared) {
  return *static_cast<const volatile T*>(&shared);
}

// Passes a cancellation on from the host to all threads.
PARARUBY_INLINE void poll_host(const Call& call) {
  if (read_afresh(*pointer_to<const Integer>(call.horizon)) < call.rank) {
    atomicMin(&report_of(call).stopped, Atomic{0});
  }
}

// Answers IN_BAND, and the bounds check of a NEIGHBOUR beneath it, for each element by itself.
struct OwnBounds {
  [[nodiscard]] PARARUBY_INLINE static bool in_band(const Band& band, Integer index) {
    return band.has(index);
  }

  // Whether index + shift is in 0...length.
  [[nodiscard]] PARARUBY_INLINE static bool reaches(Integer index, Integer shift, Integer length) {
    return less_unsigned(wrapping_add(index, shift), length);
  }
};

// For unrolled code, which has no loops. It only learns that something faulted, and then has the
// work done again under a Watch.
struct Glance : OwnBounds {
  // A function that only computes need not leave at a fault, and without those branches its copies
  // are shorter and interleave.
  static constexpr bool kGoesOn = true;

  [[nodiscard]] PARARUBY_INLINE static bool fault(Integer /*index*/, int /*position*/,
                                                  Integer /*detail*/) {
    return false;
  }
};

class Watch : public OwnBounds {
 public:
  static constexpr bool kGoesOn = false;

  PARARUBY_INLINE explicit Watch(const Call& call) : call_(call) {}

  [[nodiscard]] PARARUBY_INLINE bool fault(Integer index, int position, Integer detail) const {
    Report& report = report_of(call_);
    if (call_.deferred_faults != 0) {
      pointer_to<DeferredFault>(call_.deferred_faults)[index - call_.begin] = {position, detail};
      if (read_afresh(report.deferred) == kUntouched) atomicMin(&report.deferred, Atomic{0});
    } else if (wants(index)) {
      const Atomic key = Atomic(index - call_.begin) << 32;
      atomicMin(&report.position, key | Atomic(position));
      atomicMin(&report.detail_high, key | Atomic(detail) >> 32);
      atomicMin(&report.detail_low, key | unsigned(detail));
    }
    return false;
  }

  // Whether work at this index can still change the outcome.
  [[nodiscard]] PARARUBY_INLINE bool wants(Integer index) const {
    const Report& report = report_of(call_);
    return Atomic(index - call_.begin) <= read_afresh(report.position) >> 32 &&
           read_afresh(report.stopped) == kUntouched;
  }

  PARARUBY_INLINE bool stops_after(Integer index, int cost) {
    fuel_ -= cost;
    if (!PARARUBY_UNLIKELY(fuel_ < 0)) return false;
    polls_ += 1 - fuel_ / kFuelBetweenGpuPolls;
    fuel_ = kFuelBetweenGpuPolls;
    if (polls_ >= kPollsBetweenHostPolls) {
      polls_ = 0;
      poll_host(call_);
    }
    __nanosleep(0);  // lets lanes that have left the loop go on, perhaps to a lower fault
    return !wants(index);
  }

 private:
  const Call& call_;
  int fuel_ = kFuelBetweenGpuPolls;
  int polls_ = 0;  // that were due since the last of the host
};

}  // namespace pararuby::kernels
