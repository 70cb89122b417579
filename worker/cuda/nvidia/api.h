#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/nvidia/blas.h"
#include "worker/cuda/nvidia/symbols.h"

namespace pararuby::cuda::nvidia {

// libcuda's functions, and what their results mean.
class Api {
 public:
  Api(Symbols found, std::string sort_module)
      : symbols(std::move(found)), sort_module_(std::move(sort_module)) {}

  // Throws unless the result is success. `action` completes "CUDA could not ...".
  void check(CUresult result, const char* action) const;

  // Throws in a forked child and after a sticky error, when libcuda must be left alone.
  void require_usable() const;
  [[nodiscard]] bool inherited() const { return getpid() != process_; }

  [[nodiscard]] std::string describe(CUresult result) const;

  // Calls the module that has CUB's sort, which is loaded the first time. A build without that has
  // no binary for any GPU.
  CUresult radix_sort(RadixSort* sort, CUstream stream) const;

  Blas blas;
  Symbols symbols;
  PARARUBY_ENTRY_POINT(cuInit);
  PARARUBY_ENTRY_POINT(cuGetErrorName);
  PARARUBY_ENTRY_POINT(cuGetErrorString);
  PARARUBY_ENTRY_POINT(cuDeviceGetCount);
  PARARUBY_ENTRY_POINT(cuDeviceGet);
  PARARUBY_ENTRY_POINT(cuDeviceGetName);
  PARARUBY_ENTRY_POINT(cuDeviceGetAttribute);
  PARARUBY_ENTRY_POINT(cuDeviceTotalMem_v2);
  PARARUBY_ENTRY_POINT(cuDevicePrimaryCtxRetain);
  PARARUBY_ENTRY_POINT(cuDevicePrimaryCtxRelease_v2);
  PARARUBY_ENTRY_POINT(cuCtxPushCurrent_v2);
  PARARUBY_ENTRY_POINT(cuCtxPopCurrent_v2);
  PARARUBY_ENTRY_POINT(cuMemGetInfo_v2);
  PARARUBY_ENTRY_POINT(cuMemAlloc_v2);
  PARARUBY_ENTRY_POINT(cuMemFree_v2);
  PARARUBY_ENTRY_POINT(cuMemHostAlloc);
  PARARUBY_ENTRY_POINT(cuMemHostGetDevicePointer_v2);
  PARARUBY_ENTRY_POINT(cuMemFreeHost);
  PARARUBY_ENTRY_POINT(cuMemcpyHtoDAsync_v2);
  PARARUBY_ENTRY_POINT(cuMemcpyDtoHAsync_v2);
  PARARUBY_ENTRY_POINT(cuMemcpyDtoDAsync_v2);
  PARARUBY_ENTRY_POINT(cuMemsetD8Async);
  PARARUBY_ENTRY_POINT(cuStreamCreate);
  PARARUBY_ENTRY_POINT(cuStreamDestroy_v2);
  PARARUBY_ENTRY_POINT(cuStreamQuery);
  PARARUBY_ENTRY_POINT(cuStreamSynchronize);
  PARARUBY_ENTRY_POINT(cuStreamWaitEvent);
  PARARUBY_ENTRY_POINT(cuEventCreate);
  PARARUBY_ENTRY_POINT(cuEventDestroy_v2);
  PARARUBY_ENTRY_POINT(cuEventRecord);
  PARARUBY_ENTRY_POINT(cuEventSynchronize);
  PARARUBY_ENTRY_POINT(cuEventElapsedTime);
  PARARUBY_ENTRY_POINT(cuModuleLoadData);
  PARARUBY_ENTRY_POINT(cuModuleUnload);
  PARARUBY_ENTRY_POINT(cuModuleGetFunction);
  PARARUBY_ENTRY_POINT(cuFuncGetAttribute);
  PARARUBY_ENTRY_POINT(cuFuncSetAttribute);
  PARARUBY_ENTRY_POINT(cuLaunchKernel);

 private:
  using SortFunction = int (*)(RadixSort*, CUstream);

  std::string sort_module_;
  mutable std::atomic<SortFunction> sort_function_ = nullptr;
  pid_t process_ = getpid();
  mutable std::atomic<CUresult> sticky_result_ = CUDA_SUCCESS;
};

std::shared_ptr<Context> open_context(std::shared_ptr<const Api> api, CUdevice device,
                                      const DeviceProperties& properties);

}  // namespace pararuby::cuda::nvidia
