#pragma once

// The driver interface over NVIDIA's own libraries, which are never unloaded.

#include <memory>
#include <optional>
#include <string>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/nvidia/toolkit.h"

namespace pararuby::cuda::nvidia {

struct DriverFiles {
  std::string libcuda = "libcuda.so.1";
  std::string sort_module = "libpararuby_cub.so";
  std::optional<Toolkit> blas = {};  // by default, the host's
};

// Both throw a DriverError that names what is missing and how to get it.
std::unique_ptr<Compiler> load_compiler(const Toolkit& toolkit);
std::unique_ptr<Driver> load_driver(const DriverFiles& files);

}  // namespace pararuby::cuda::nvidia
