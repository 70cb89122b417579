#pragma once

#include <memory>
#include <vector>

#include "support/split/speed_memory.h"
#include "worker/execute/device.h"

namespace pararuby::execute {

// One device's part in a job.
struct Assignment {
  Device* device = nullptr;
  unsigned position = 0;  // in the engine
  unsigned threads = 0;
  std::shared_ptr<const Kernel> kernel;
  split::SpeedMemory* speeds = nullptr;
  unsigned host_threads = 1;  // what the job may use of all CPUs, to join the devices' work

  [[nodiscard]] bool is_gpu() const { return device->description().kind() == v1::DEVICE_KIND_GPU; }
};

// The CPUs come first.
using Assignments = SmallVector<Assignment, 2>;

}  // namespace pararuby::execute
