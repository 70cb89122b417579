#pragma once

#include <memory>

#include "worker/cuda/memory/card.h"
#include "worker/execute/device.h"

namespace pararuby::cuda {

// A linalg::MatrixKernel. This starts cuBLAS, and throws DriverError if that is missing.
std::shared_ptr<const Kernel> create_matrix_kernel(const Device& device,
                                                   std::shared_ptr<Card> card);

}  // namespace pararuby::cuda
