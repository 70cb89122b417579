#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// One fused pass, described for people.
struct ExplainedPass {
  struct Step {
    std::string text;
    std::optional<std::uint32_t> site{};  // of its block
  };

  std::vector<Step> steps;
  std::string source;
};

// The passes that computing a node would run, in order. It computes nothing.
std::vector<ExplainedPass> explain(const NodePtr& node, const cluster::Job& job);

}  // namespace pararuby::graph
