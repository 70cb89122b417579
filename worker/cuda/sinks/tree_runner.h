#pragma once

#include <cstdint>

#include "worker/cuda/run/batch_runner.h"

namespace pararuby::cuda {

// What a reduction and a scan share: making the tree's nodes. The sink's first two kernels must be
// those of kernels/cuda/device/reduce.h.
class TreeRunner : public BatchRunner {
 public:
  // Nodes are aligned in the array.
  [[nodiscard]] IndexRange batch_from(std::int64_t begin, int level) const override;

 protected:
  // The tree's nodes are cut short at `array_size`.
  TreeRunner(const Executable& executable, execute::Job& job, IndexRange indices, bool with_outputs,
             std::int64_t array_size);

  // Pushes the batch's largest whole nodes, as far as they are sound. Says whether all are.
  bool push_nodes(IndexRange batch, execute::NodeStack& nodes);
  [[nodiscard]] const execute::Combine& combine() const { return combine_; }

  // The findings are slots for a node each, of which the first kFringeSlots are free outside
  // push_nodes.
  [[nodiscard]] std::size_t node_words() const { return node_words_; }
  [[nodiscard]] DeviceAddress slot_address(std::int64_t slot) const;

 private:
  void launch_merge(DeviceAddress lower_nodes, int lower_level, std::int64_t blocks);
  bool push_found_nodes(IndexRange batch, int top_level, std::int64_t sound_end,
                        execute::NodeStack& nodes);
  bool combine_pair(std::int64_t* words, std::int64_t index);
  [[nodiscard]] std::size_t node_bytes() const { return node_words_ * sizeof(std::int64_t); }

  std::int64_t array_size_;
  std::size_t node_words_;
  execute::Combine combine_;
};

}  // namespace pararuby::cuda
