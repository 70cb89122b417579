// Folds that go from one element to the next. They run a slab at a time, with the state carried
// from each pass to the next, so the array need never be whole in memory or on one worker.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ext/pararuby/graph/plan/evaluation.h"

namespace pararuby::graph {

class InOrder {
 public:
  // What the columns of `values` are.
  enum class Layout {
    kElements,
    kKeyed,  // a key, which is the position of its state, and then the element
    // The element, a bool, and a state. Where the bool is true, that state is the next one.
    kWithHeads,
  };

  // `step` comes from bind, and `states` has the first state, or one for each key. `restarts` are
  // ascending positions above 0, from each of which the fold needs no earlier state.
  InOrder(NodePtr values, Layout layout, Recipe step, cluster::Columns states,
          std::span<const std::int64_t> restarts, const cluster::Job& job);

  // Each of these goes on from where the last one ended, and throws Fault.

  // Gives the states after the range, which is not empty.
  cluster::Columns reduce(IndexRange indices);
  // Gives the state after each element, as `finish` turns it into one if that is set.
  cluster::Columns scan(IndexRange indices, const Recipe* finish);
  // Gives one state for each range between restarts, all from the first state.
  cluster::Columns reduce_each();

 private:
  [[nodiscard]] IndexRange first_slab(IndexRange indices) const;
  cluster::Columns run(IndexRange slab, v1::Stage::Fold::Keeps keeps);
  cluster::Columns run_on(const NodePtr& root, IndexRange indices, std::int64_t shift,
                          v1::Stage::Fold::Keeps keeps);
  void carry_last(const cluster::Columns& columns);

  NodePtr values_;
  Layout layout_;
  std::shared_ptr<const Recipe> step_;
  cluster::Columns states_;
  std::span<const std::int64_t> restarts_;
  const cluster::Job& job_;
};

// The columns of one slab after another.
cluster::Columns joined(const std::vector<cluster::Columns>& slabs);

// Finishes the fusion of `values` as InOrder's passes do, for `explain`.
void fold_with(Fusion& fusion, InOrder::Layout layout, const std::shared_ptr<const Recipe>& step,
               const cluster::Columns& states, v1::Stage::Fold::Keeps keeps);

}  // namespace pararuby::graph
