#pragma once

#include "worker/execute/device_group.h"

namespace pararuby::execute {

// How a job's sink gets from its first element to its last.
class SinkDriver {
 public:
  SinkDriver() = default;
  SinkDriver(const SinkDriver&) = delete;
  SinkDriver& operator=(const SinkDriver&) = delete;
  virtual ~SinkDriver() = default;

  // The ranges come from left to right, and none is empty. Only the last may have GPUs.
  virtual void advance(const Team& team, IndexRange indices) = 0;
  // Makes good what the last team's GPUs failed to do, and leaves the outcome in the job.
  virtual void finish(const Assignments& last_team) = 0;
};

}  // namespace pararuby::execute
