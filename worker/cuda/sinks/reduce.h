#pragma once

#include "worker/cuda/sinks/tree_runner.h"

namespace pararuby::cuda {

// The job gets the nodes only at the end or after a fault, so that an exception leaves it none.
class ReduceRunner final : public TreeRunner {
 public:
  ReduceRunner(const Executable& executable, execute::Job& job, IndexRange indices)
      : TreeRunner(executable, job, indices, false, job.task().array_size()),
        nodes_(job.new_node_stack()) {}

  bool run(IndexRange batch) override;
  void keep_results() override;
  void merge_earlier_nodes();

 private:
  execute::NodeStack nodes_;
};

}  // namespace pararuby::cuda
