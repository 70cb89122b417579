#pragma once

#include <span>
#include <string>
#include <vector>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/nvidia/symbols.h"

namespace pararuby::cuda::nvidia {

inline constexpr int kOldestMajor = 12;
inline constexpr int kOldestArchitecture = 70;

// Where to look for NVRTC and cuBLAS, which the driver does not bring.
struct Toolkit {
  // The versions of CUDA that suit a driver and its cards, in the folders that this process's
  // environment points to. The driver's version is as libcuda gives it: 12040 for 12.4.
  static Toolkit for_host(int driver_version, std::span<const DeviceProperties> cards);

  // Loads the best lib<name>.so that there is. If there is none, it throws a DriverError that has
  // the command to install it. `part` is what messages call it.
  [[nodiscard]] Symbols load(const std::string& name, const std::string& part) const;

  std::vector<int> majors;  // the best first
  // Each ends in a slash, but for the empty one, which stands for the system's search path.
  std::vector<std::string> folders;
};

}  // namespace pararuby::cuda::nvidia
