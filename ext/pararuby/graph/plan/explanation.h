#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ext/pararuby/graph/plan/fusion.h"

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

// The passes of the plan that takes all of a node to a sink. It computes nothing. With `as_ir`,
// each source is the stage's IR and not the code that a worker generates from that.
std::vector<ExplainedPass> explain(const NodePtr& node, const Sink& sink, bool as_ir,
                                   const cluster::Job& job);

}  // namespace pararuby::graph
