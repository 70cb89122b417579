#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "kernels/cpu/call.h"
#include "support/thread_team.h"
#include "worker/cpu/emit/program.h"
#include "worker/execute/job.h"

namespace pararuby::cpu {

// A program once it is loaded. It has the functions that its sink needs.
struct Executable {
  GroupLayout layout;
  const ThreadTeam& team;
  kernels::RunFunction* run = nullptr;
  kernels::RunFunction* sweep_down = nullptr;
  kernels::SingleFunction* combine = nullptr;
  kernels::SingleFunction* finish = nullptr;
  // Of its latest run, if it has loops, since their cost depends on the data.
  mutable std::atomic<double> seconds_per_element = 0;

  // On one thread.
  [[nodiscard]] double seconds_for(std::int64_t elements) const;
};

// What the loops of a thread that may not wait can use up, in the units of the cost model.
inline constexpr std::int64_t kQuickFuel = 16'000'000;

inline constexpr std::int64_t kLargestTile = std::int64_t{1} << 18;

// Outputs of this size would only push the inputs out of the cache on their way to memory.
inline constexpr std::size_t kLargeOutput = std::size_t{32} << 20;

// One range of a job on the CPU: what its threads share.
struct Work {
  Work(const Executable& loaded, execute::Job& its_job, IndexRange elements, unsigned most_threads);

  [[nodiscard]] std::int64_t group_size() const { return executable.layout.group.size(); }

  // Runs `part` here and on as many of the threads as are free. What it throws goes to the job.
  void on_threads(FunctionRef<void()> part) const;

  const Executable& executable;
  execute::Job& job;
  const v1::Stage& stage;
  IndexRange indices;
  // A tile is what a thread takes at a time. These are powers of two, and whole groups.
  std::int64_t smallest_tile;
  std::int64_t largest_tile;
  std::int64_t threads;  // that are worth having
  SmallVector<kernels::WindowEntries, 2> windows;
  SmallVector<Bytes, 2> window_bytes;
};

// Sets Executable::seconds_per_element by how long it lives.
class LoopTimer {
 public:
  explicit LoopTimer(const Work& work);
  LoopTimer(const LoopTimer&) = delete;
  LoopTimer& operator=(const LoopTimer&) = delete;
  ~LoopTimer();

 private:
  const Work& work_;
  std::chrono::steady_clock::time_point start_;
};

// 0 for 0.
std::int64_t power_of_two_within(std::int64_t limit);

}  // namespace pararuby::cpu
