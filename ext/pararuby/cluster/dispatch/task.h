#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ext/pararuby/cluster/data/pass.h"
#include "support/index_range.h"

namespace pararuby::cluster {

using Nodes = google::protobuf::RepeatedPtrField<v1::TreeNode>;

// What one task has made.
struct Product {
  IndexRange elements;
  std::int64_t count = 0;  // of entries in each output
  SmallVector<std::shared_ptr<Holding>, 2> outputs{};
  std::shared_ptr<Holding> faults{};
  Nodes earlier_nodes{};  // of a scan
};

// Takes charge of the chunks in a worker's result, which it checks against the task.
Product product_of(const Pass& pass, const v1::Task& task, const v1::TaskResult& result,
                   const std::shared_ptr<Worker>& worker);

// Whether its tasks leave a chunk for each range of elements.
bool makes_chunks(const Pass& pass);

// The entries that these elements reach, of which there is at least one. Those of a window that
// repeats may lie outside its column.
IndexRange reach_of(const Pass::Window& window, IndexRange elements);

// Writes the tasks of one pass for one worker, and gives the worker what they read.
class TaskWriter {
 public:
  // `workers` is how many share the pass. It writes over `task`, and reuses that message's memory.
  TaskWriter(const Pass& pass, std::shared_ptr<Worker> worker, std::size_t workers, const Job& job,
             bool will_fetch, v1::Task& task);

  // A task for as much of the front of the range as suits one. It lasts until the next call.
  v1::Task& write(IndexRange indices);

 private:
  [[nodiscard]] std::int64_t end_of_task(IndexRange indices) const;
  template <class Entry>
  void refer_to(const Column& column, IndexRange entries, Entry& entry);
  void add_window(const Pass::Window& window, IndexRange elements);

  const Pass& pass_;
  std::shared_ptr<Worker> worker_;
  const Job& job_;
  std::int64_t shortest_;
  v1::Task& task_;
  SmallVector<std::shared_ptr<Holding>> tables_;
  SmallVector<std::shared_ptr<Holding>> inputs_;
};

}  // namespace pararuby::cluster
