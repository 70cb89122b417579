#pragma once

#include "worker/cuda/sinks/tree_runner.h"

namespace pararuby::cuda {

// It works on a copy of the nodes, so that an exception leaves the scheduler's as they were.
class ScanRunner final : public TreeRunner {
 public:
  // See Kernel::scan.
  ScanRunner(const Executable& executable, execute::Job& job, IndexRange indices,
             execute::NodeStack nodes, bool with_outputs);

  bool run(IndexRange batch) override;
  bool append(const execute::NodeStack& later);
  [[nodiscard]] const execute::NodeStack& nodes() const { return nodes_; }

 private:
  void send_earlier_nodes();
  void take_final_nodes(std::int64_t end);
  void look_for_earlier_fault();

  execute::NodeStack nodes_;
  bool with_outputs_;
};

}  // namespace pararuby::cuda
