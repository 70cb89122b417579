// Starts libcuda and lists its GPUs, or says why there are none.

#include <array>

#include "worker/cuda/nvidia/api.h"
#include "worker/cuda/nvidia/nvidia.h"

namespace pararuby::cuda::nvidia {
namespace {

constexpr const char* kNoCard =
    "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";

constexpr const char* kUpdate = "update it to release 525 or later, for CUDA 12";

[[noreturn]] void refuse(const std::string& reason) {
  throw DriverError(ErrorKind::kDevice, reason);
}

// This comes before the other functions are looked up, since an old driver lacks some.
int require_version(const Symbols& symbols) {
  int version = 0;
  const CUresult result =
      symbols.find<decltype(&cuDriverGetVersion)>("cuDriverGetVersion")(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    refuse(
        "the libcuda that was found is the toolkit's stub, not the NVIDIA driver; take its "
        "stubs folder out of LD_LIBRARY_PATH");
  }
  if (result != CUDA_SUCCESS) {
    refuse("the NVIDIA driver does not tell its version (error " + std::to_string(result) +
           "); install it again");
  }
  if (version / 1000 < kOldestMajor) {
    refuse("the NVIDIA driver supports only CUDA " + version_text(version) + "; " + kUpdate);
  }
  return version;
}

void initialize(const Api& api) {
  const CUresult result = api.cuInit(0);
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_NO_DEVICE) refuse(kNoCard);
  const bool mismatched = result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
                          result == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
  refuse("the NVIDIA driver did not start: " + api.describe(result) +
         (mismatched ? "; libcuda and the kernel module differ in version, so restart the machine "
                       "or install the driver again"
                     : "; check nvidia-smi"));
}

DeviceProperties read_properties(const Api& api, CUdevice device) {
  const auto number = [&](CUdevice_attribute attribute) {
    int value = 0;
    api.check(api.cuDeviceGetAttribute(&value, attribute, device), "read a GPU's limits");
    return value;
  };
  const auto length = [&](CUdevice_attribute attribute) {
    return static_cast<std::uint32_t>(number(attribute));
  };
  std::array<char, 256> name{};
  api.check(api.cuDeviceGetName(name.data(), name.size() - 1, device), "read a GPU's name");
  std::size_t memory = 0;
  api.check(api.cuDeviceTotalMem_v2(&memory, device), "read a GPU's memory size");

  return {.name = name.data(),
          .memory = memory,
          .architecture = 10 * number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .threads_per_multiprocessor = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .threads_per_block = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .largest_block = {length(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                            length(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                            length(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
          .largest_grid = {length(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                           length(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                           length(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
          .shared_bytes_per_block = length(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
}

class NvidiaDriver : public Driver {
 public:
  NvidiaDriver(const Symbols& symbols, const DriverFiles& files)
      : version_(require_version(symbols)),
        api_(std::make_shared<Api>(symbols, files.sort_module)) {
    initialize(*api_);
    int count = 0;
    api_->check(api_->cuDeviceGetCount(&count), "count the GPUs");
    if (count == 0) refuse(kNoCard);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      devices_.push_back(read_properties(*api_, device_at(ordinal)));
    }
    api_->blas.look_in(files.blas ? *files.blas : Toolkit::for_host(version_, devices_));
  }

  [[nodiscard]] int version() const override { return version_; }
  [[nodiscard]] const std::vector<DeviceProperties>& devices() const override { return devices_; }

  std::shared_ptr<Context> open(int ordinal) override {
    api_->require_usable();
    const CUdevice device = device_at(ordinal);
    return open_context(api_, device, devices_.at(ordinal));
  }

 private:
  [[nodiscard]] CUdevice device_at(int ordinal) const {
    CUdevice device = 0;
    api_->check(api_->cuDeviceGet(&device, ordinal), "find a GPU");
    return device;
  }

  int version_;
  std::shared_ptr<Api> api_;
  std::vector<DeviceProperties> devices_;
};

}  // namespace

std::unique_ptr<Driver> load_driver(const DriverFiles& files) {
  void* handle = dlopen(files.libcuda.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    refuse(std::string("there is no NVIDIA driver (") + dlerror() +
           "); install it, or give this container access to the host's GPUs");
  }
  return std::make_unique<NvidiaDriver>(Symbols{handle, "the NVIDIA driver", kUpdate}, files);
}

}  // namespace pararuby::cuda::nvidia
