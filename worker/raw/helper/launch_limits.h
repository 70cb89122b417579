#pragma once

#include "pararuby/v1/raw.pb.h"
#include "worker/cuda/driver/driver.h"

namespace pararuby::raw {

// The launch that a task asks for; a tabulation's grid is left to each chunk. Throws kArgument,
// naming the limit, if that card cannot run that kernel so.
cuda::Launch checked_launch(const v1::RawTask& task, const cuda::DeviceProperties& card,
                            const cuda::Function::Attributes& kernel);

}  // namespace pararuby::raw
