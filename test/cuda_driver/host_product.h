#pragma once

#include <array>

#include "test/cuda_driver/memory.h"
#include "worker/cuda/driver/blas_product.h"

namespace simulator {

// cuBLAS's GEMM, from its definition. Making one refuses what cuBLAS would, and memory that it
// would fault on. Calling it multiplies.
class HostProduct {
 public:
  HostProduct(const pararuby::cuda::BlasProduct& product, Memory& memory, int gpu);

  void operator()() const;

 private:
  pararuby::cuda::BlasProduct product_;
  Memory& memory_;
  int gpu_;
  std::array<Range, 3> ranges_;  // of A, B and C
};

}  // namespace simulator
