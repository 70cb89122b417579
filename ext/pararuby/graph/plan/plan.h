// Cuts the graph beneath an array into stages. Planning only reads the graph, and computes nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "ext/pararuby/graph/plan/reduction.h"

namespace pararuby::graph {

// What one pass is to do.
struct Goal {
  NodePtr root;
  IndexRange indices;
  // With neither of these, it stores the elements. Only a plan without a sink can be cached.
  Sink sink{};
  const Reduction* reduction = nullptr;
  bool defer_faults = false;
  bool root_is_kept = false;  // by the caller, afterwards
  bool will_fetch = false;
};

Fusion fuse(const Goal& goal, const Buffers& buffers, const CallContext& caller);

// To compute a node and keep it.
Goal all_of(const NodePtr& node);
// A contiguous slice is a range of its source, so it needs no kernel of its own.
Goal without_shifts(Goal goal);

// What is settled already, by serial number, if the plan is for the rest of an earlier one.
struct Settled {
  Buffers buffers;
  std::unordered_set<std::uint64_t> left_pending;  // for lack of memory, or for a fault

  [[nodiscard]] bool empty() const { return buffers.empty() && left_pending.empty(); }
};

struct Plan {
  // Why a node has a stage of its own.
  enum class Reason {
    kNeeded,  // it cannot be fused: a barrier, a captured array, or a matrix of a product
    kStep,    // a stencil reads it, and one is pending beneath it. Fused, their work would multiply
    kFold,    // a reduction along an axis; see folds_to_keep
    kReused,  // it would be computed much more than once
  };

  // It computes all of one node.
  struct Stage {
    NodePtr node;
    Reason reason = Reason::kNeeded;
    // A barrier runs passes of its own. This is then its first, if that fuses anything.
    std::optional<Fusion> fusion{};
    // If not, its result is only a buffer, which ends with the last stage that reads it.
    bool is_kept = true;
    std::vector<std::uint64_t> ending_buffers{};
  };

  std::vector<Stage> stages;  // each after those that it reads
  Fusion last;                // for the goal itself
};

// A glimpse of an array does not `count_uses`, and so keeps nothing for being reused.
Plan plan(const Goal& goal, const Settled& settled, bool count_uses, const CallContext& caller);

}  // namespace pararuby::graph
