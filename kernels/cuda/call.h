// What the CUDA device and a compiled kernel hand each other. Both sides include this file.
#pragma once

#include "kernels/scalar.h"

namespace pararuby::kernels {

using Address = Unsigned;  // in a GPU's memory
using Atomic = unsigned long long;

template <class T>
PARARUBY_INLINE T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// A batch is the launches that share one Report. It has fewer than 2^31 elements.
constexpr int kBatchLevel = 30;

// The host sets every bit before a batch.
constexpr Atomic kUntouched = ~Atomic{0};

struct Report {
  // The lowest fault. Each word has the element's distance from Call::begin in its upper half, and
  // at most one fault has that index, so three separate minima agree and no lock is needed.
  Atomic position;  // of the instruction; `combine`'s are counted on from `element`'s
  Atomic detail_high;
  Atomic detail_low;

  Atomic last_block;  // that has started, where blocks take turns
  Atomic stopped;     // touched once the host no longer wants the batch
  Atomic deferred;    // touched once a fault has been deferred
};

// What an element leaves when faults are deferred.
struct DeferredFault {
  Integer position;  // negative for a sound element
  Integer detail;
};

// A kernel's one parameter begins with this. Words follow, as worker/cuda/program.h lays them out.
struct Call {
  Integer begin;  // the batch's elements
  Integer end;
  Integer array_size;
  Integer origin;       // where block 0's range begins
  Integer first_block;  // of this launch
  Integer aligned;      // nonzero if every input allows the widest loads

  Address report;
  Address horizon;  // in the host's memory; once it is below `rank`, the batch is not wanted
  Integer rank;
  Address deferred_faults;  // one for each element, or 0 if a fault ends the task

  // For a reduction. A node is its value's words, and then one that is nonzero if it is sound.
  Address fringe;  // see fringe_slot
  Address block_nodes;
  // For a merge: the nodes of the pass before, their level, and where the first of them begins.
  Address lower_nodes;
  Integer lower_level;
  Integer lower_origin;
};

// The fringe is the nodes that lie within the batch while their parents do not. Each level has at
// most one such left child and one such right child.
constexpr int kFringeSlots = 2 * 64;
constexpr Integer fringe_slot(Integer begin, int level) {
  return 2L * level + (begin >> level) % 2;
}

}  // namespace pararuby::kernels
