#include "worker/cuda/nvidia/blas.h"

#include <cstdlib>
#include <cstring>
#include <memory>

namespace pararuby::cuda::nvidia {
namespace {

bool asks_for_emulation() {
  const char* value = std::getenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
  return value != nullptr && std::strcmp(value, "0") != 0;
}

cublasOperation_t operation_on(const BlasProduct::Matrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// The scalars are read before the call returns, as they are in the default pointer mode.
template <class Number, class Routine>
cublasStatus_t call_gemm(Routine routine, cublasHandle_t handle, const BlasProduct& product) {
  const auto entries = [](const BlasProduct::Matrix& matrix) {
    return reinterpret_cast<Number*>(matrix.address);  // NOLINT(performance-no-int-to-ptr)
  };
  const auto alpha = static_cast<Number>(product.alpha);
  const auto beta = static_cast<Number>(product.beta);
  return routine(handle, operation_on(product.a), operation_on(product.b), product.rows,
                 product.columns, product.depth, &alpha, entries(product.a), product.a.stride,
                 entries(product.b), product.b.stride, &beta, entries(product.c), product.c.stride);
}

}  // namespace

struct Blas::Library {
  void check(cublasStatus_t status, const char* action) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw DriverError(
        status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::kOutOfMemory : ErrorKind::kDevice,
        std::string("cuBLAS could not ") + action + ": " + cublasGetStatusString(status));
  }

  Symbols symbols;
  // cuBLAS may have read the variable already, and Ruby may change it later.
  bool may_emulate = asks_for_emulation();
  PARARUBY_ENTRY_POINT(cublasGetStatusString);
  PARARUBY_ENTRY_POINT(cublasCreate_v2);
  PARARUBY_ENTRY_POINT(cublasDestroy_v2);
  PARARUBY_ENTRY_POINT(cublasSetStream_v2);
  PARARUBY_ENTRY_POINT(cublasSetMathMode);
  PARARUBY_ENTRY_POINT(cublasSgemm_v2_64);
  PARARUBY_ENTRY_POINT(cublasDgemm_v2_64);
};

Blas::~Blas() { delete library_.load(); }

Blas::Handle Blas::create(CUstream stream) const {
  const Library& blas = library();
  Handle handle{.may_emulate = blas.may_emulate || asks_for_emulation()};
  blas.check(blas.cublasCreate_v2(&handle.context), "start");
  const cublasStatus_t status = blas.cublasSetStream_v2(handle.context, stream);
  if (status != CUBLAS_STATUS_SUCCESS) destroy(handle);
  blas.check(status, "take a stream");
  return handle;
}

void Blas::destroy(Handle handle) const noexcept {
  library_.load()->cublasDestroy_v2(handle.context);
}

// In the default mode, environment variables can turn on TF32 and emulation. The pedantic one rules
// out both, but may also rule out the float64 tensor cores, which lose no bits and double the
// speed.
void Blas::multiply(Handle handle, const BlasProduct& product) const {
  const Library& blas = library();
  const bool is_single = product.entry_bytes == sizeof(float);
  const cublasMath_t mode =
      is_single || handle.may_emulate ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
  blas.check(blas.cublasSetMathMode(handle.context, mode), "keep to full precision");
  blas.check(is_single ? call_gemm<float>(blas.cublasSgemm_v2_64, handle.context, product)
                       : call_gemm<double>(blas.cublasDgemm_v2_64, handle.context, product),
             "multiply");
}

// Loading twice is harmless, whereas a lock could be inherited held by a forked child.
const Blas::Library& Blas::library() const {
  if (library_ != nullptr) return *library_;
  auto loaded = std::make_unique<const Library>(Library{toolkit_.load("cublas", "cuBLAS")});
  const Library* none = nullptr;
  return library_.compare_exchange_strong(none, loaded.get()) ? *loaded.release() : *none;
}

}  // namespace pararuby::cuda::nvidia
