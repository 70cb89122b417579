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

constexpr int kWarpLevel = 5;
constexpr int kWarpLanes = 1 << kWarpLevel;
constexpr int kBlockLevel = 8;
constexpr int kBlockThreads = 1 << kBlockLevel;
constexpr int kBlockWarps = kBlockThreads / kWarpLanes;
constexpr int kAccessBytes = 16;  // the widest load or store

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
  Atomic selected;    // how many elements a select has kept
};

// What an element leaves when faults are deferred.
struct DeferredFault {
  Integer position;  // negative for a sound element
  Integer detail;
};

// A kernel's one parameter begins with this. Words follow, as worker/cuda/emit/tile_layout.h lays
// them out.
struct Call {
  Integer begin;  // the batch's elements
  Integer end;
  Integer array_size;
  Integer origin;          // where block 0's range begins
  Integer first_block;     // of this launch
  Integer aligned_inputs;  // nonzero if every column allows the widest accesses
  Integer aligned_outputs;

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

  // For a scan: the nodes that cover 0...begin, and those that it leaves for 0...end, by level.
  Address earlier_nodes;
  Address final_nodes;
  Address posts;  // for a scan or a select; see posts_below

  Address counts;
  Integer bins;
};

// The fringe is the nodes that lie within the batch while their parents do not. Each level has at
// most one such left child and one such right child.
constexpr int kLevels = 64;
constexpr int kFringeSlots = 2 * kLevels;
constexpr Integer fringe_slot(Integer begin, int level) {
  return 2L * level + (begin >> level) % 2;
}

// Thread blocks post nodes for later ones: those of a tile's level, and of every fifth above it.
// Each node that has some of the elements begin...end has a place, level by level. This counts the
// places of the levels below `level`.
constexpr int kLevelsBetweenPosts = 5;
constexpr Integer posts_below(Integer begin, Integer end, int tile_level, int level) {
  Integer count = 0;
  for (int each = tile_level; each < level; each += kLevelsBetweenPosts) {
    count += ((end - 1) >> each) - (begin >> each) + 1;
  }
  return count;
}
constexpr int kPostedWordsPerColumn = 2;

// What IN_BAND tests, within one batch. It needs no division; see worker/cuda/run/band.cpp.
struct Band {
  Unsigned step;
  Unsigned start;
  Unsigned width;

  [[nodiscard]] PARARUBY_INLINE bool has(Integer index) const {
    return start + step * index < width;
  }
};

}  // namespace pararuby::kernels
