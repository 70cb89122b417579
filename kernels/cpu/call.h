// What the CPU device and a compiled kernel hand each other. Both sides include this file.
#pragma once

#include "kernels/scalar.h"

namespace pararuby::kernels {

enum class Status { kDone, kFaulted, kStopped };

// Loops look up from their work after this much of it, in the units of the cost model.
constexpr Integer kFuelBetweenPolls = 1 << 18;

struct Call {
  Integer first;  // the index of the first element
  Integer count;  // whole groups only; for a reduction, a power of two of them
  // Each lane's distance from its group's first index. A short group repeats its last one.
  const Integer* lane_offsets;
  const void* const* inputs;  // these and the outputs point at the first element's entry
  void* const* outputs;
  bool bypass_cache;  // the outputs are large, and aligned for whole vectors
  const void* const* tables;
  const Integer* table_lengths;
  const Integer* parameters;
  Integer* scratch;
  Integer* levels;  // a reduction's waiting groups: by level, then column, then lane

  // When the fuel runs out, a call whose `first` is above the horizon stops.
  Integer fuel;
  const Integer* horizon;

  // Set on a fault. The last two describe an element only if all lanes held the same one.
  Integer done;      // the elements before the group that faulted
  Integer position;  // of the instruction; `combine`'s are counted on from `element`'s
  Integer detail;
};

// Runs `element` over the call's range, into the outputs or the levels.
using RunFunction = Status(Call& call);
// Runs `combine` once. The words hold its arguments, and then its results.
using CombineFunction = Status(Call& call, Integer* words);

PARARUBY_INLINE Status fault(Call& call, Integer done, Integer position, Integer detail) {
  call.done = done;
  call.position = position;
  call.detail = detail;
  return Status::kFaulted;
}

// Keeps the call's fuel in a register while a kernel runs.
class Fuel {
 public:
  PARARUBY_INLINE explicit Fuel(Call& call) : call_(call), left_(call.fuel) {}
  PARARUBY_INLINE ~Fuel() { call_.fuel = left_; }

  PARARUBY_INLINE bool stops_after(Integer cost) {
    left_ -= cost;
    if (__builtin_expect(left_ >= 0, 1)) return false;
    left_ = kFuelBetweenPolls;
    return call_.first > __atomic_load_n(call_.horizon, __ATOMIC_RELAXED);
  }

 private:
  Call& call_;
  Integer left_;
};

}  // namespace pararuby::kernels
