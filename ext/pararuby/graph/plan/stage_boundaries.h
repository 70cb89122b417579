// Results within a graph that get a pass of their own, although they could be fused.
#pragma once

#include <vector>

#include "ext/pararuby/graph/plan/fusion.h"

namespace pararuby::graph {

// A step is what a stencil reads, if a stencil is pending beneath that too. Fused, steps would
// multiply each other's work. These are the ones that the pass for `root` would read.
std::vector<NodePtr> latest_steps(const NodePtr& root);

struct StepCopies {
  struct Step {
    NodePtr copy;
    NodePtr original;  // null unless it is to be kept
  };

  std::vector<Step> steps;  // in order
  NodePtr root;
  bool is_chain = true;  // no node is read by two others, so each step needs only the one before
};

// Ruby's objects for earlier steps hold their nodes until they are collected, which cannot happen
// during a call. So the work is done on copies, and each step's data goes once it has been read.
StepCopies copy_steps(const NodePtr& root);

// The folds in a pass that are better computed first, consumers first. A partial one has many more
// elements than its consumer, and so keeps lanes and cores busy. Any other is much smaller than
// what it reads, so it is kept unless the pass's own result will be.
std::vector<NodePtr> folds_to_keep(const Fusion& fusion, bool root_is_kept);

}  // namespace pararuby::graph
