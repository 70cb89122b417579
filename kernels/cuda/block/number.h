// Which of a batch's ranges a thread block takes. All its threads must call these together, once.
#pragma once

#include "kernels/cuda/thread/watch.h"

namespace pararuby::kernels {

// CUDA starts blocks in any order. A block that takes a ticket knows that those with lower numbers
// have started, and so will finish without it.
template <class Stage>
PARARUBY_INLINE Integer take_ticket(const Call& call) {
  __shared__ Integer number;
  if (threadIdx.x == 0) {
    number = Integer(atomicAdd(&report_of(call).last_block, Atomic{1}) + 1);
    if (Stage::kPolls && (number + 1) % kBlocksBetweenHostPolls == 0) poll_host(call);
  }
  __syncthreads();
  return number;
}

// For blocks that never wait for each other.
template <class Stage>
PARARUBY_INLINE Integer take_block_number(const Call& call) {
  if constexpr (Stage::kPolls) {
    // Endless elements could otherwise fill the GPU ahead of the fault that is to stop them.
    return take_ticket<Stage>(call);
  } else {
    // The last range is the ragged one and takes longest, so it goes first.
    return call.first_block + (blockIdx.x == 0 ? gridDim.x : blockIdx.x) - 1;
  }
}

}  // namespace pararuby::kernels
