// gemm  cuBLAS's product of square matrices of float32 or float64, each a third of the bytes

#include <cublas_v2.h>

#include <cmath>

#include "reference.cuh"

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

// `gemm` is cuBLAS's routine for the type.
template <class Number, class Gemm>
double time_gemm(Gemm gemm, std::size_t bytes, int runs) {
  const std::size_t count = bytes / 3 / sizeof(Number);
  const auto side = static_cast<int>(std::lround(std::sqrt(count)));
  if (std::size_t(side) * side != count) throw std::runtime_error("the matrices are not square");
  const auto matrices = allocate<Number>(3 * count);
  Number* const a = matrices.get();
  scatter<<<1024, 256>>>(a, 2 * count);
  check(cudaGetLastError());
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  const Number one = 1;
  const Number zero = 0;
  return median_seconds(runs, [&] {
    check(gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, a, side, a + count, side,
               &zero, a + 2 * count, side));
  });
}

double time_work(const std::string&, const std::string& dtype, std::size_t bytes, int runs) {
  return dtype == "float32" ? time_gemm<float>(cublasSgemm, bytes, runs)
                            : time_gemm<double>(cublasDgemm, bytes, runs);
}
