// When to compute an array that nobody asked for, so that later work need not repeat it.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ext/pararuby/graph/plan/fusion.h"

namespace pararuby::graph {

// The shares of a worker's free memory that an array may take unasked. Not keeping a reused array
// only costs time, but a heavy graph that goes on growing can no longer be fused at all.
constexpr double kReusedShare = 0.25;
constexpr double kHeavyShare = 0.5;

// An array is kept once so many times its elements have been computed. It is below 2, so that two
// uses count even if one leaves out a few elements.
constexpr double kOveruse = 1.5;

// Whether so much is pending beneath a node that it should be computed before more is built on it.
bool is_heavy(const Node& node);

// Whether making each of a node's elements that many times costs less than keeping them.
bool is_cheap_to_repeat(const Node& node, std::int64_t times);

// Whether computing a node does more than repeat or rearrange data in a regular way.
bool is_worth_keeping(const Node& node);

// By serial number.
using Usages = std::map<std::uint64_t, Usage>;

// The nodes of which this pass and earlier ones together compute far more elements than they have,
// consumers first. It adds this pass to `planned`, which has those that are yet to run.
std::vector<NodePtr> overused(const Fusion& fusion, Usages& planned);

// What the stencils in the pass for `root` read, if a stencil is pending beneath that too.
std::vector<NodePtr> steps_read_by(const NodePtr& root, const Buffers& buffers);

// The folds in a pass that are better computed first, consumers first. A partial one has many more
// elements than its consumer, and so keeps lanes and cores busy. Any other is much smaller than
// what it reads, so it is kept unless the pass's own result will be.
std::vector<NodePtr> folds_to_keep(const Fusion& fusion, bool root_is_kept);

// The columns of a pending node that is only stored arrays one after another, sharing their chunks.
// None for any other node.
cluster::Columns shared_columns(const Node& node);

// Whether a node would take at most `share` of the memory that the worker in force has left.
bool fits(const Node& node, double share, const cluster::Job& job);

}  // namespace pararuby::graph
