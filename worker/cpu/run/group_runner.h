#pragma once

#include <array>
#include <cstdint>

#include "kernels/cpu/call.h"
#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// One thread's calls of a kernel. Kernels take only whole groups and give up at the first fault in
// any lane. So this pads what is short with copies of its last element, and finds a fault by
// running the group's elements again one at a time.
class GroupRunner {
 public:
  // `room_words` is what the sink wants for itself.
  explicit GroupRunner(const Work& work, std::int64_t room_words = 0);
  GroupRunner(const GroupRunner&) = delete;
  GroupRunner& operator=(const GroupRunner&) = delete;

  // The next part of the room. It is aligned for vectors if the parts before it were whole groups.
  std::int64_t* take(std::int64_t words);

  // For the sink to fill in its own fields.
  [[nodiscard]] kernels::Call& call() { return call_; }
  [[nodiscard]] SmallVector<void*>& outputs() { return outputs_; }
  // Points the outputs at the job's own, for a call that starts at this element.
  void aim_at_job(std::int64_t index);
  // Lets other threads see what has been stored past the cache.
  void finish_streaming() const;

  // Calls `run` for whole groups, or for less than one.
  kernels::Status run(IndexRange piece);
  // Throws WouldWait if a kernel stopped because this thread may not wait.
  [[nodiscard]] kernels::Status checked(kernels::Status status) const;
  // Gives the job the last call's fault, which was that of a single element or pair.
  void report_fault(std::int64_t index) const;

  // Takes `step`, which calls `run`, over any range, and reports faults. A step that faults must
  // keep what it did before that group. Returns false if the job wants no more.
  bool cover(IndexRange tile, FunctionRef<kernels::Status(IndexRange)> step);

  // `combine` on one pair, which reports its fault.
  [[nodiscard]] const execute::Combine& combiner() const { return combiner_; }

 private:
  void pad_inputs();

  const Work& work_;
  bool outputs_are_large_ = false;
  execute::Combine combiner_;

  alignas(64) std::array<std::int64_t, 1024> small_workspace_;
  Bytes workspace_;  // if that is too small
  std::int64_t* free_;
  std::int64_t* lane_offsets_;
  std::int64_t* padding_;                // one group for each input
  SmallVector<const void*, 8> sources_;  // the inputs and then the tables
  SmallVector<void*> outputs_;
  kernels::Call call_{};
};

}  // namespace pararuby::cpu
