// Which of a batch's ranges a thread block takes.
#pragma once

#include "kernels/cuda/thread/watch.h"

namespace pararuby::kernels {

// All threads of the block must call it together.
template <class Stage>
PARARUBY_INLINE Integer take_block_number(const Call& call) {
  if constexpr (Stage::kHasLoops) {
    // CUDA starts blocks in any order, so endless elements could fill the GPU ahead of the fault
    // that is to stop them. Taking turns starts the ranges from left to right.
    __shared__ Integer number;
    if (threadIdx.x == 0) {
      number = Integer(atomicAdd(&report_of(call).last_block, Atomic{1}) + 1);
      if (number % kBlocksBetweenHostPolls == kBlocksBetweenHostPolls - 1) poll_host(call);
    }
    __syncthreads();
    return number;
  } else {
    // The last range is the ragged one and takes longest, so it goes first.
    return call.first_block + (blockIdx.x == 0 ? gridDim.x : blockIdx.x) - 1;
  }
}

}  // namespace pararuby::kernels
