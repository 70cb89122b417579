#pragma once

#include <cstdint>
#include <optional>

#include "worker/execute/device_group.h"

namespace pararuby::execute {

// The GPUs that a job may take on if that pays, though nobody asked for them.
class StandbyGpus {
 public:
  struct State {
    Assignments ready;
    // About how long it would take to make them ready, if they are not and can be.
    std::optional<double> start_seconds;
  };

  StandbyGpus() = default;
  StandbyGpus(const StandbyGpus&) = delete;
  StandbyGpus& operator=(const StandbyGpus&) = delete;
  virtual ~StandbyGpus() = default;

  virtual State state(const Job& job) = 0;
  // Starts CUDA and compiles the job's stage, on another thread. Asking again costs nothing.
  virtual void call_up() = 0;
  // The same on this thread. Gives none if they cannot do the job.
  virtual Assignments wait_for(const Job& job) = 0;
  // The CPU has worked for this long while they were not ready.
  virtual void note_time_without(double seconds) = 0;
};

// Those of the devices that should share a range, as the task says or as their speeds do.
Team choose_team(const v1::Task& task, const Assignments& devices, Executors executors,
                 IndexRange indices);

// Runs the job's whole range on those of these devices that are worth using, and adds a span to the
// report for each piece. `standby` may be null. Failures are left in the job.
void dispatch(Job& job, std::uint64_t stage_hash, const Assignments& devices, StandbyGpus* standby,
              Clock::time_point arrival, v1::TaskResult& report);

}  // namespace pararuby::execute
