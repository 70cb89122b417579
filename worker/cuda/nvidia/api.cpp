#include "worker/cuda/nvidia/api.h"

#include "worker/cuda/nvidia/lazy_driver.h"

namespace pararuby::cuda::nvidia {
namespace {

bool is_sticky(CUresult result) {
  switch (result) {
    // cuda.h says of these that the process must be ended before CUDA works again.
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    // After these, what is in device memory cannot be trusted.
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_UNKNOWN:
      return true;
    default:
      return false;
  }
}

}  // namespace

void Api::check(CUresult result, const char* action) const {
  if (result == CUDA_SUCCESS) return;
  const bool sticky = is_sticky(result);
  if (sticky) {
    CUresult none = CUDA_SUCCESS;
    sticky_result_.compare_exchange_strong(none, result);
  }
  throw DriverError(
      result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kDevice,
      std::string("CUDA could not ") + action + ": " + describe(result), sticky);
}

void Api::require_usable() const {
  if (inherited()) throw forked_error();
  check(sticky_result_, "go on after an earlier fault");
}

CUresult Api::radix_sort(RadixSort* sort, CUstream stream) const {
  if (sort_function_ == nullptr) {
    void* const library = dlopen(sort_module_.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    sort_function_ = Symbols{library, sort_module_, "install ParaRuby again"}.find<SortFunction>(
        "pararuby_radix_sort");
  }
  return static_cast<CUresult>(sort_function_.load()(sort, stream));
}

std::string Api::describe(CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return "error " + std::to_string(result);
  }
  return std::string(meaning) + " (" + name + ")";
}

}  // namespace pararuby::cuda::nvidia
