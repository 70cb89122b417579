#pragma once

// The test driver: GPUs that run CUDA source on the host. It proves logic, and never speed.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "worker/cuda/driver/driver.h"

namespace simulator {

namespace cuda = pararuby::cuda;

struct Settings {
  // From TEST_CUDA_GPUS, TEST_CUDA_MEMORY, TEST_CUDA_SEED and TEST_CUDA_FAULT.
  static Settings from_environment();

  int gpus = 1;
  std::uint64_t memory = std::uint64_t{1} << 30;  // of each GPU
  std::uint64_t seed = 1;                         // of the order of threads and blocks
  std::filesystem::path fault_file;               // see faults.h
};

// Each is a machine of its own, so a sticky error in one spares the others.
std::unique_ptr<cuda::Driver> create_driver(const Settings& settings);

// Its images are for those drivers alone. It runs g++, and keeps what that makes in the build
// folder.
std::unique_ptr<cuda::Compiler> create_compiler();

// Of a kernel of those drivers. libcuda knows this, and is not told at a launch.
std::size_t parameter_count(const cuda::Function& function);

// A call that is refused, and a fault that ends the machine.
inline cuda::DriverError refusal(const std::string& reason) {
  return {pararuby::ErrorKind::kDevice, reason};
}
inline cuda::DriverError fault(const std::string& reason) {
  return {pararuby::ErrorKind::kDevice, reason, true};
}

// What memory holds before it is written.
constexpr unsigned char kPoison = 0xa5;

}  // namespace simulator
