// Where work happens. Each of these throws Fault for the first needed element that has no value,
// and makes again whatever a worker has lost.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "ext/pararuby/graph/plan/reduction.h"

namespace pararuby::graph {

// The bytes of each column, in this process.
using Elements = std::vector<Bytes>;
// One entry per column, encoded like a CONSTANT's `immediate`.
using Total = SmallVector<std::int64_t>;

// One pass over a range of `root`, fused with all that is pending beneath it.
cluster::Outcome run_pass(const NodePtr& root, IndexRange indices, const Sink& sink,
                          const cluster::Job& job);

void compute(const NodePtr& node, const cluster::Job& job);
// Like compute, but its faults wait until their elements are needed.
void keep(const NodePtr& node, const cluster::Job& job);
void bring_home(const NodePtr& node, const cluster::Job& job);
// Computes a heavy node if it fits. Its faults wait until their elements are needed.
void lighten(const NodePtr& node, const cluster::Job& job);

// Runs `work` under a job that gives up after `patience`, not counting compilation. False if it
// did. What it reads does not count as used.
bool within(std::chrono::duration<double> patience, const cluster::Job& job,
            const std::function<void(const cluster::Job&)>& work);

Elements read(const NodePtr& node, IndexRange indices, const cluster::Job& job);

// The node is not empty.
Total reduce(const NodePtr& node, const Reduction& reduction, const cluster::Job& job);

}  // namespace pararuby::graph
