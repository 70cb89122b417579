// What the CPU device and a compiled kernel hand each other. Both sides include this file.
#pragma once

#include "kernels/scalar.h"

namespace pararuby::kernels {

enum class Status { kDone, kFaulted, kStopped };

// Loops look up from their work after this much of it, in the units of the cost model.
constexpr Integer kFuelBetweenPolls = 1 << 18;

// The entries of a window that the call can read.
struct WindowEntries {
  const void* entries;
  Integer first;
  Integer length;
};

// Where a count's kernel adds to.
struct Bins {
  Integer count;
  // One thread's own, or null. Lane i has the copy that starts at copy_offsets[i]. Each copy has
  // one more entry at its end, for what is not counted.
  Integer* own;
  const Integer* copy_offsets;
  // Otherwise the bins that all threads share, and this thread's kRecentBins pairs of a bin and
  // what it has yet to add there.
  Integer* shared;
  Integer* recent;
};

constexpr Integer kRecentBins = 512;

struct Call {
  Integer first;  // the index of the first element
  Integer count;  // whole groups only; for a tree, a power of two of them
  // Each lane's distance from its group's first index. A short group repeats its last one.
  const Integer* lane_offsets;
  bool is_short;
  const void* const* inputs;  // these and the outputs point at the first element's entry
  void* const* outputs;
  bool bypass_cache;  // the outputs are large, and aligned for whole vectors
  const void* const* tables;
  const Integer* table_lengths;
  const WindowEntries* windows;
  const Integer* parameters;
  Integer* scratch;

  Integer* levels;  // a tree's waiting groups: by level, then column, then lane
  // A scan's tile. In both, the level that has n nodes takes the entries n...2n. One that
  // combines in fours keeps its lowest two levels as place_of_kept says.
  Integer* lefts;         // each node's left child: by group, then column, then lane
  Integer* prefixes;      // up to each node's end: by column, then entry
  Integer column_stride;  // of the prefixes
  const Integer* carry;   // the prefix that ends where the tile begins
  const void* upcoming;   // the first input's entries of a later tile, which the way down fetches
  Integer kept;           // the entries that a select's outputs have, which it adds to
  Bins bins;
  void* const* states;  // a fold's, by column: one entry, or `bins.count` of them for keys

  // When the fuel runs out, a call whose `first` is above the horizon stops.
  Integer fuel;
  const Integer* horizon;

  // Set on a fault. The last two describe an element only if all lanes held the same one.
  Integer done;      // the elements before the group that faulted
  Integer position;  // of the instruction; counted through the stage's functions in turn
  Integer detail;
};

// `run` takes `element` over the call's range into the stage's sink. A scan's `sweep_down` then
// turns the top level of the prefixes into outputs.
using RunFunction = Status(Call& call);
// Runs `combine` or `finish` once, on the arguments in the words. `combine` leaves its results
// there too, and `finish` in the outputs.
using SingleFunction = Status(Call& call, Integer* words);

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
