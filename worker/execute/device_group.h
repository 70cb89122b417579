#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "support/parallel.h"
#include "support/split/team.h"
#include "worker/execute/assignment.h"

namespace pararuby::execute {

using Clock = std::chrono::steady_clock;
using split::Executors;

// For TaskResult.warnings: a GPU met this error.
std::string warning_of(const Error& error);

// Some of a job's devices, and what the policy knows of each.
struct Team : split::Team {
  explicit Team(const Assignment& alone) : members{alone} {}
  Team(split::Team team, const Assignments& devices) : split::Team(std::move(team)) {
    for (const std::size_t i : chosen) members.push_back(devices[i]);
  }

  Assignments members;
};

// Drives devices through ranges of one job. It cuts those as each device needs, keeps the
// report, and sees that a GPU which nobody asked for cannot fail the job.
class DeviceGroup {
 public:
  // Does one cut on a device. Returns false if there is no point in going on to the next.
  using Work = FunctionRef<bool(const Assignment&, IndexRange)>;

  struct Shift {
    bool finished = false;
    double start_seconds = 0;
    double seconds = 0;
    double first_use_seconds = 0;

    [[nodiscard]] double working_seconds() const { return seconds - first_use_seconds; }
  };

  // `key` is the job's speed_key.
  DeviceGroup(Job& job, std::uint64_t key, Clock::time_point arrival, v1::TaskResult& report)
      : job_(job), key_(key), arrival_(arrival), report_(report) {}

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] std::uint64_t key() const { return key_; }
  [[nodiscard]] double now() const;

  // One device does a range, on this thread.
  Shift work_on(const Assignment& member, IndexRange indices, const Work& work);
  void add_span(const Assignment& member, std::int64_t elements, const Shift& shift, double share);
  void remember(const Team& team, std::size_t member, IndexRange indices, double seconds) const;

  // The team does a range between them, apart from what a GPU that fails leaves undone.
  void share(const Team& team, IndexRange indices, const Work& work);
  // Calls `drive` for these members of a team at once. What it throws is left in the job.
  void in_parallel(const std::vector<std::size_t>& members,
                   const std::function<void(std::size_t)>& drive);

  // Returns false if the GPU failed in a way that the CPU can make good.
  bool forgiving(const Assignment& member, FunctionRef<void()> work);
  [[nodiscard]] bool has_failed(const Assignment& member) const;
  // Once no device is at work: drops the outputs of GPUs that cannot be trusted to give them up.
  // Returns whether any GPU has failed since it was last called.
  bool write_off_failures(const Assignments& members);

 private:
  struct Failure {
    Device* device;
    bool keeps_its_memory;
    bool written_off = false;
  };

  Job& job_;
  std::uint64_t key_;
  Clock::time_point arrival_;
  v1::TaskResult& report_;
  mutable std::mutex mutex_;
  std::vector<Failure> failures_;
  std::optional<ParallelRounds> rounds_;
};

}  // namespace pararuby::execute
