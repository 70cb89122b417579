#pragma once

#include "pararuby/v1/kernel.pb.h"
#include "worker/cuda/driver/driver.h"
#include "worker/cuda/emit/tile_layout.h"

namespace pararuby::cuda {

struct Program {
  Source source;  // for no architecture yet, with the kernels of the layout's sink
  TileLayout layout;
};

// The stage must have been verified. Throws kDevice if it needs more than a GPU's thread can have.
Program generate_program(const v1::Stage& stage);

}  // namespace pararuby::cuda
