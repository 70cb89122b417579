#pragma once

#include <cstdint>

namespace pararuby::raw {

// A GPU that a worker lets its helper process use.
struct Gpu {
  int ordinal = 0;             // the driver's
  std::uint32_t position = 0;  // in Description.devices
  std::uint64_t budget = 0;    // the most bytes to take
};

}  // namespace pararuby::raw
