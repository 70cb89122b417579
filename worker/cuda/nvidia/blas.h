#pragma once

#include <atomic>
#include <utility>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/nvidia/toolkit.h"

namespace pararuby::cuda::nvidia {

// cuBLAS, which is hundreds of megabytes and so is loaded for the first handle. Every call needs a
// current context. It reports a sticky error as it does any other, and only libcuda can tell.
class Blas {
 public:
  struct Handle {
    cublasContext* context = nullptr;
    // Whether the environment may ask cuBLAS to emulate float64 with fewer bits.
    bool may_emulate = false;
  };

  Blas() = default;
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  // Before any other call.
  void look_in(Toolkit toolkit) { toolkit_ = std::move(toolkit); }

  [[nodiscard]] Handle create(CUstream stream) const;
  void destroy(Handle handle) const noexcept;
  void multiply(Handle handle, const BlasProduct& product) const;

 private:
  struct Library;

  [[nodiscard]] const Library& library() const;

  Toolkit toolkit_;
  mutable std::atomic<const Library*> library_ = nullptr;
};

}  // namespace pararuby::cuda::nvidia
