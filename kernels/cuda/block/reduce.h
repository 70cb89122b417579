// A thread block's part of a reduction: one node over a contiguous, aligned range.
#pragma once

#include "kernels/cuda/warp/reduce.h"

namespace pararuby::kernels {

// The range is kTiles tiles of `level`, and `reduce_one` gives a warp the node of the tile that
// begins at an index. All threads of the block must call it together.
template <int kTiles, class Stage, class ReduceOne>
PARARUBY_INLINE void reduce_block(const Stage& stage, Watch& watch, Integer number, int level,
                                  const ReduceOne& reduce_one) {
  static_assert(kTiles <= kWarpLanes, "one warp combines the tiles");
  __shared__ Node<Stage> tiles[kTiles];
  const Call& call = stage.call;
  const Unsigned first = call.origin + (Unsigned(number) << (level + level_of(kTiles)));

#pragma unroll 1
  for (int tile = this_warp(); tile < kTiles; tile += kBlockWarps) {
    const Unsigned begin = first + (Unsigned(tile) << level);
    Node<Stage> node{};
    if (overlaps(call, begin, level)) node = reduce_one(begin);
    if (this_lane() == 0) tiles[tile] = node;
  }
  __syncthreads();
  if (this_warp() != 0) return;

  const Node<Stage> node =
      reduce_lanes(stage, watch, tiles[this_lane() % kTiles], first, level, level_of(kTiles));
  if (this_lane() == 0) node.write(call.block_nodes, number);
}

}  // namespace pararuby::kernels
