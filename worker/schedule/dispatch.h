#pragma once

#include <chrono>
#include <memory>
#include <span>

#include "worker/device.h"

namespace pararuby::schedule {

using Clock = std::chrono::steady_clock;

// One device's part in a job.
struct Assignment {
  const Device* device = nullptr;
  unsigned position = 0;  // in the engine
  unsigned threads = 0;
  std::shared_ptr<const Kernel> kernel;
};

// Runs the job's whole range on these devices, and adds a span to the report for each piece.
// Failures are left in the job.
void dispatch(Job& job, std::span<const Assignment> assignments, Clock::time_point arrival,
              v1::TaskResult& report);

}  // namespace pararuby::schedule
