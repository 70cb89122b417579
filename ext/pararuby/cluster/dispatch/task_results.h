#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "ext/pararuby/cluster/dispatch/task.h"

namespace pararuby::cluster {

// What the tasks of a pass have done, in whatever order, and what is still to do. The outcome is
// that of one worker going from left to right.
class TaskResults {
 public:
  // A scan that is given the `nodes` before the range need not go over those elements.
  TaskResults(const Pass& pass, IndexRange wanted, const Nodes* nodes = nullptr);

  [[nodiscard]] IndexRange wanted() const { return wanted_; }
  // The first range that is still to do, if any. It is all wanted, or all before what is.
  [[nodiscard]] std::optional<IndexRange> first_gap() const;
  // As many nodes as are known that end at `index` and leave no gap.
  [[nodiscard]] Nodes nodes_before(std::int64_t index) const;

  // A task that only surveyed a scan's wanted elements leaves them still to do.
  void add(const v1::Task& task, v1::TaskResult& result, Product product);
  // A finished task is to do again.
  void forget(IndexRange task) { done_.erase(task.begin); }
  // For a count, whose tasks together make one output.
  void replace_products(Product whole);

  // Where the first task that faulted begins. No work from there on matters.
  [[nodiscard]] std::int64_t horizon() const { return fault_ ? faulted_.begin : wanted_.end; }
  // A task that lacked the nodes before it may have missed an earlier fault among them. This
  // forgets such a fault, and gives the range to run again.
  std::optional<IndexRange> take_doubtful_fault();

  [[nodiscard]] const std::optional<v1::Fault>& fault() const { return fault_; }
  // Those of the wanted elements, in order.
  std::vector<Product> take_products();

 private:
  const Pass& pass_;
  IndexRange wanted_;
  std::int64_t root_;                     // where the first node begins
  std::int64_t first_;                    // where the first task begins
  std::map<std::int64_t, Product> done_;  // by where they begin
  std::map<std::int64_t, Nodes> nodes_;   // by where they end
  std::optional<v1::Fault> fault_;
  IndexRange faulted_;
  bool is_doubtful_ = false;
};

}  // namespace pararuby::cluster
