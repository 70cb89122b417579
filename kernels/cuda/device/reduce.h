// The kernels of a reduction. The first leaves one node for each block, and the second is launched
// on those until one is left. Their bits depend on nothing but the array.
#pragma once

#include "kernels/cuda/block/number.h"
#include "kernels/cuda/block/reduce.h"

namespace pararuby::kernels {

template <class Stage>
PARARUBY_INLINE void reduce_elements(const Stage& stage) {
  constexpr int kTiles = kBlockWarps * (Stage::kUnrolled ? kTilesPerWarp : 1);
  Watch watch(stage.call);
  reduce_block<kTiles>(stage, watch, take_block_number<Stage>(stage.call), kTileLevel<Stage>,
                       [&](Unsigned first) { return reduce_tile(stage, watch, first); });
}

template <class Stage>
PARARUBY_INLINE void merge_nodes(const Stage& stage) {
  const Call& call = stage.call;
  const int level = static_cast<int>(call.lower_level);
  Watch watch(call);
  reduce_block<kWarpLanes>(stage, watch, blockIdx.x, level + kWarpLevel, [&](Unsigned first) {
    const Unsigned begin = first + (Unsigned(this_lane()) << level);
    Node<Stage> node{};
    if (overlaps(call, begin, level)) {
      node = Node<Stage>::read(call.lower_nodes, Integer((begin - call.lower_origin) >> level));
    }
    return reduce_lanes(stage, watch, node, first, level, kWarpLevel);
  });
}

}  // namespace pararuby::kernels
