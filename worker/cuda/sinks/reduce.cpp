#include "worker/cuda/sinks/reduce.h"

#include <utility>

#include "worker/cuda/emit/tuning.h"

namespace pararuby::cuda {

bool ReduceRunner::run(IndexRange batch) {
  if (push_nodes(batch, nodes_)) return true;
  job().add_nodes(std::move(nodes_), combine());
  return false;
}

void ReduceRunner::keep_results() {
  TreeRunner::keep_results();
  job().add_nodes(std::move(nodes_), combine());
}

void ReduceRunner::merge_earlier_nodes() {
  for (const v1::TreeNode& node : job().task().earlier_nodes()) {
    if (!nodes_.push(node.begin(), node.level(), node.value().data(), combine())) break;
  }
  keep_results();
}

Sink reduce_sink() {
  return {.header = "reduce.h",
          .kernels = {"reduce_elements", "merge_nodes"},
          .most_rows = PARARUBY_TUNED(kMostReduceRows),
          .most_columns = 128,  // a block keeps 32 nodes in its 48 KiB of shared memory
          .create_runner = create<ReduceRunner>};
}

}  // namespace pararuby::cuda
