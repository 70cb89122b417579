#pragma once

#include <cstdint>

#include "pararuby/v1/kernel.pb.h"
#include "worker/cuda/driver.h"

namespace pararuby::cuda {

// What the host needs to know about a kernel in order to launch it.
struct Layout {
  int run = 1;  // see kernels/cuda/tuning.h
  int rows = 1;
  int block_level = 0;  // a thread block takes 2^this elements
  bool has_loops = false;
  std::int64_t element_cost = 1;  // in the units of the cost model, with each loop run once

  // The words that follow the Call in a kernel's parameter begin with the inputs' addresses.
  int first_output = 0;
  int first_table = 0;  // each has its address and then its length
  int first_parameter = 0;
  int words = 0;

  [[nodiscard]] bool unrolled() const { return run * rows > 1; }
};

// Its kernels are `run`, and then `merge` for a reduction; see kernels/cuda/device.
struct Program {
  Source source;  // for no architecture yet
  Layout layout;
};

// The stage must have been verified. Throws kDevice if it needs more than a GPU's thread can have.
Program generate_program(const v1::Stage& stage);

}  // namespace pararuby::cuda
