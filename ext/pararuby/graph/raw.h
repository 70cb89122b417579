// A user's own CUDA kernel. It need not be pure, so it runs once, when it is called, and what it
// makes has no lineage.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ext/pararuby/graph/nodes/node.h"
#include "pararuby/v1/raw.pb.h"

namespace pararuby::graph {

struct RawCall {
  v1::RawTask task;            // its arrays have no chunks yet
  std::vector<NodePtr> nodes;  // for each argument: its array, which has one column, or null
  Shape shape{};               // of a tabulation
};

struct RawOutcome {
  struct Output {
    NodePtr node;
    std::size_t argument = 0;  // for a launch: the one that it is a changed copy of
  };

  std::string compile_log;  // empty unless the source does not compile
  std::vector<Output> outputs{};
};

RawOutcome run_raw(const RawCall& call, const cluster::Job& job);

}  // namespace pararuby::graph
