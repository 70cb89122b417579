// The kernel of a store that has an IN_BAND. A thread first takes all its elements for interior
// ones, which leaves straight code whose loads are all in flight together, and then does those of
// the border again. A lane takes one element from each row, so a warp's load of a neighbour is
// coalesced at any offset.
#pragma once

#include "kernels/cuda/block/number.h"
#include "kernels/cuda/thread/elements.h"
#include "kernels/cuda/warp/shuffle.h"

namespace pararuby::kernels {

// A Glance at the elements from `lowest` to `highest`. It checks each neighbour's bounds for all of
// them at once, so the compiler keeps one check for each offset.
struct Interior : Glance {
  Integer lowest;
  Integer highest;

  [[nodiscard]] PARARUBY_INLINE static bool in_band(const Band& /*band*/, Integer /*index*/) {
    return true;
  }

  [[nodiscard]] PARARUBY_INLINE bool reaches(Integer /*index*/, Integer shift,
                                             Integer length) const {
    return OwnBounds::reaches(lowest, shift, length) && OwnBounds::reaches(highest, shift, length);
  }
};

// The same, once all those bounds are known to hold.
struct WithinBounds : Interior {
  [[nodiscard]] PARARUBY_INLINE static bool reaches(Integer /*index*/, Integer /*shift*/,
                                                    Integer /*length*/) {
    return true;
  }
};

// Gives a bit for each row whose element is still to be done.
template <class Stage>
PARARUBY_INLINE unsigned store_interior(const Stage& stage, Integer first) {
  constexpr int kRows = Stage::kRows;
  const auto index_of = [&](int row) { return first + Integer{row} * kWarpLanes; };
  typename Stage::template Inputs<1> inputs[kRows];
#pragma unroll
  for (int row = 0; row < kRows; ++row)
    stage.template read_inputs<true>(inputs[row], index_of(row));

  // Of this first pass, the compiler keeps only the checks. So no branch comes between the loads.
  WithinBounds interior{{{}, first, index_of(kRows - 1)}};
  typename Stage::Value values[kRows];
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    if (!stage.element(static_cast<Interior&>(interior), index_of(row), inputs[row], 0,
                       values[row])) {
      return (1U << kRows) - 1;
    }
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    stage.element(interior, index_of(row), inputs[row], 0, values[row]);
  }

  unsigned border = 0;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    write_result(stage, values[row], index_of(row));
    if (!stage.in_all_bands(index_of(row))) border |= 1U << row;
  }
  return border;
}

template <class Stage>
PARARUBY_INLINE void store_stencil(const Stage& stage) {
  static_assert(Stage::kRun == 1 && Stage::kRows < 32, "each row has a bit");
  constexpr int kWarpTile = kWarpLanes * Stage::kRows;
  constexpr int kTile = kBlockWarps * kWarpTile;
  const Call& call = stage.call;
  const Integer first = call.origin + take_block_number<Stage>(call) * kTile;
  const Integer left = call.end - first;
  const int own = this_warp() * kWarpTile + this_lane();

  unsigned rows = (1U << Stage::kRows) - 1;
  if constexpr (Stage::kUnrolled) {
    if (own + kWarpTile - kWarpLanes < left) rows = store_interior(stage, first + own);
  }
  Watch watch(call);
#pragma unroll 1
  for (; rows != 0; rows &= rows - 1) {
    const int offset = own + (__ffs(static_cast<int>(rows)) - 1) * kWarpLanes;
    if (offset < left) store_element(stage, watch, first + offset);
  }
}

}  // namespace pararuby::kernels
