#pragma once

#include <memory>

#include "worker/cuda/run/executable.h"

namespace pararuby::cuda {

std::shared_ptr<const Kernel> create_kernel(Executable executable);

}  // namespace pararuby::cuda
