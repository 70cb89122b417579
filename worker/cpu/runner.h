#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cpu/call.h"
#include "worker/cpu/program.h"
#include "worker/schedule/job.h"

namespace pararuby::cpu {

// A program once it is loaded.
struct Executable {
  Layout layout;
  kernels::RunFunction* run = nullptr;
  kernels::CombineFunction* combine = nullptr;
};

// The work that a thread that may not wait will do, in the units of the cost model: once for the
// elements, and once more for their loops.
inline constexpr std::int64_t kQuickCost = 400'000;

inline constexpr std::int64_t kLargestTile = std::int64_t{1} << 18;

// One thread's work on one job. Kernels take only whole groups and give up at the first fault in
// any lane. So this pads what is short with copies of its last element, and finds a fault by
// running the group's elements again one at a time.
class Runner {
 public:
  Runner(const Executable& executable, schedule::Job& job);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  void run(schedule::Stretch tile);
  void merge_earlier_nodes();

 private:
  // These return false if there is no point in going on to higher indices.
  bool store(schedule::Stretch piece);
  bool reduce(schedule::Stretch piece, schedule::NodeStack& nodes);
  bool push_nodes(schedule::Stretch piece, schedule::NodeStack& nodes);
  bool combine(std::int64_t* words, std::int64_t index);

  // For whole groups, or less than one.
  kernels::Status call(schedule::Stretch piece);
  kernels::Status call_in_place(schedule::Stretch piece);
  kernels::Status call_padded(schedule::Stretch piece);
  [[nodiscard]] kernels::Status checked(kernels::Status status) const;

  const Executable& executable_;
  schedule::Job& job_;
  const v1::Stage& stage_;
  std::int64_t group_size_;
  int columns_;
  bool outputs_are_large_ = false;
  schedule::Combine combine_;

  Bytes workspace_;
  std::int64_t* lane_offsets_;
  std::int64_t* padding_;             // one group for each input and output
  std::int64_t* node_;                // one value
  std::vector<const void*> sources_;  // the inputs and then the tables
  std::vector<void*> outputs_;
  kernels::Call call_{};
};

}  // namespace pararuby::cpu
