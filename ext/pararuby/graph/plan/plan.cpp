#include "ext/pararuby/graph/plan/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/primitive.h"

namespace pararuby::graph {
namespace {

using Reason = Plan::Reason;

// Finds the stages from the goal downward, since only the consumers of a node tell how much it is
// used. Nodes go by serial number, so each is below all that read it.
class Planner {
 public:
  Planner(const Settled& settled, bool count_uses, const CallContext& caller)
      : settled_(settled), buffers_(settled.buffers), count_uses_(count_uses), caller_(caller) {}

  Plan plan(const Goal& goal) {
    Plan whole{{}, cut(goal)};
    if (stages_.empty()) return whole;
    while (!uncut_.empty()) {
      Plan::Stage& stage = stages_.at(uncut_.extract(std::prev(uncut_.end())).value());
      buffers_.erase(stage.node->serial());
      if (const std::optional<Goal> own = goal_of(stage.node)) stage.fusion = cut(*own);
    }

    // A pass may have fused what a later cut gave a stage of its own.
    for (auto& [serial, stage] : stages_) {
      if (stage.fusion && is_outdated(*stage.fusion)) {
        const std::optional<Goal> own = goal_of(stage.node);
        stage.fusion = own ? std::optional(fuse(*own)) : std::nullopt;
      }
      buffers_[serial] = nullptr;
      whole.stages.push_back(std::move(stage));
    }
    if (is_outdated(whole.last)) whole.last = fuse(goal);
    return whole;
  }

 private:
  // Nothing if the node's stage fuses nothing.
  std::optional<Goal> goal_of(const NodePtr& node) {
    const Node::State state = node->state();
    const Primitive* primitive = primitive_of(state);
    if (primitive == nullptr) {
      // A slice of a barrier may be made without the rest.
      const Goal own = without_shifts(all_of(node));
      return primitive_of(own.root->state()) != nullptr ? std::nullopt : std::optional(own);
    }
    if (primitive->unfused_stage() != nullptr) {
      for (const NodePtr& operand : state.recipe->operands) add(operand, Reason::kNeeded);
      return std::nullopt;
    }
    recipes_.push_back(state.recipe);
    auto [root, sink] = primitive->first_pass(*node, *state.recipe);
    const IndexRange all{0, root->size()};
    return Goal{std::move(root), all, std::move(sink)};
  }

  [[nodiscard]] Fusion fuse(const Goal& goal) const { return graph::fuse(goal, buffers_, caller_); }

  // Gives stages to all that the pass needs or would waste work on, and fuses the rest.
  Fusion cut(const Goal& goal) {
    for (const NodePtr& step : steps_read_by(goal.root, buffers_)) add(step, Reason::kStep);
    const auto add_first = [&](const std::vector<NodePtr>& nodes, Reason reason) {
      return std::ranges::any_of(nodes, [&](const NodePtr& node) {
        return !(goal.root_is_kept && node == goal.root) && add(node, reason);
      });
    };
    for (;;) {
      Fusion fusion = fuse(goal);
      if (add_first(folds_to_keep(fusion, goal.root_is_kept), Reason::kFold)) continue;
      Usages usages = usages_;
      if (count_uses_ && add_first(overused(fusion, usages), Reason::kReused)) continue;
      usages_ = std::move(usages);
      for (const NodePtr& node : fusion.missing()) add(node, Reason::kNeeded);
      return fusion;
    }
  }

  // Says whether that is a new stage.
  bool add(const NodePtr& node, Reason reason) {
    const std::uint64_t serial = node->serial();
    if (node->stored() || settled_.buffers.contains(serial) ||
        (reason != Reason::kNeeded && settled_.left_pending.contains(serial)) ||
        !stages_.try_emplace(serial, Plan::Stage{node, reason}).second) {
      return false;
    }
    uncut_.insert(serial);
    buffers_[serial] = nullptr;
    return true;
  }

  [[nodiscard]] bool is_outdated(const Fusion& fusion) const {
    return std::ranges::any_of(fusion.uses(), [&](const Fusion::Use& use) {
      return buffers_.contains(use.node->serial());
    });
  }

  const Settled& settled_;
  Buffers buffers_;
  bool count_uses_;
  const CallContext& caller_;
  std::map<std::uint64_t, Plan::Stage> stages_;
  std::set<std::uint64_t> uncut_;
  Usages usages_;
  std::vector<std::shared_ptr<const Recipe>> recipes_;  // which the sinks of barriers refer to
};

// Whether each stage calls one block, which reads the stage before it and no other.
bool is_loop_of_one_block(const Plan& plan) {
  constexpr std::size_t kFewestSteps = 4;
  const auto kernel_of = [](const Plan::Stage& stage) {
    const std::shared_ptr<const Recipe> recipe = stage.node->recipe();
    return recipe && recipe->block() != nullptr && stage.fusion ? recipe->block()->kernel : nullptr;
  };
  const auto breaks_off = [&](const Plan::Stage& stage, const Plan::Stage& next) {
    return !kernel_of(next) || kernel_of(next) != kernel_of(stage) ||
           !std::ranges::equal(next.fusion->missing(), std::span(&stage.node, 1));
  };
  return plan.stages.size() >= kFewestSteps &&
         std::ranges::adjacent_find(plan.stages, breaks_off) == plan.stages.end();
}

// Ruby's objects for the earlier steps of an iteration hold their nodes until they are collected,
// which cannot happen during a call. So those steps are not kept. The latest are, since a loop may
// go on from them, unless each step needs only the one before and the goal's result is kept.
void plan_lifetimes(Plan& plan, bool root_is_kept) {
  std::map<std::uint64_t, std::vector<Plan::Stage*>> readers;  // in order; null for the goal
  const bool is_loop = is_loop_of_one_block(plan);
  for (Plan::Stage& stage : plan.stages) {
    const std::shared_ptr<const Recipe> recipe = stage.node->recipe();
    if (recipe && (is_loop || recipe->may_hold_stencil)) readers[stage.node->serial()];
  }
  const auto note_reads = [&](std::span<const NodePtr> nodes, Plan::Stage* reader) {
    for (const NodePtr& node : nodes) {
      const auto found = readers.find(node->serial());
      if (found != readers.end()) found->second.push_back(reader);
    }
  };
  for (Plan::Stage& stage : plan.stages) {
    const std::shared_ptr<const Recipe> recipe = stage.node->recipe();
    if (recipe)
      note_reads(stage.fusion ? stage.fusion->missing() : std::span(recipe->operands), &stage);
  }
  note_reads(plan.last.missing(), nullptr);

  const bool is_chain = readers.size() > 1 && std::ranges::all_of(readers, [](const auto& entry) {
                          return entry.second.size() == 1;
                        });
  const auto can_read_buffers = [&](const Plan::Stage* reader) {
    if (reader == nullptr) return root_is_kept && is_chain;
    return reader->reason == Reason::kStep || !reader->is_kept;
  };
  for (auto stage = plan.stages.rbegin(); stage != plan.stages.rend(); ++stage) {
    const auto own = readers.find(stage->node->serial());
    if (own == readers.end() || own->second.empty()) continue;
    stage->is_kept = !std::ranges::all_of(own->second, can_read_buffers);
    Plan::Stage* const last = own->second.back();
    if (!stage->is_kept && last != nullptr) last->ending_buffers.push_back(own->first);
  }
}

}  // namespace

Fusion fuse(const Goal& goal, const Buffers& buffers, const CallContext& caller) {
  Fusion fusion(goal.root, goal.indices.size(), goal.defer_faults, caller, buffers);
  if (goal.sink) {
    goal.sink(fusion);
  } else if (goal.reduction != nullptr) {
    reduce_with(fusion, *goal.root, *goal.reduction);
  } else {
    fusion.store();
  }
  return fusion;
}

Goal all_of(const NodePtr& node) {
  return {.root = node, .indices = {0, node->size()}, .root_is_kept = true};
}

Goal without_shifts(Goal goal) {
  for (;;) {
    const std::shared_ptr<const Recipe> recipe = goal.root->recipe();
    const View* view = recipe ? std::get_if<View>(&recipe->operation) : nullptr;
    if (view == nullptr || !view->is_shift()) return goal;
    goal.indices = {goal.indices.begin + view->offset, goal.indices.end + view->offset};
    goal.root = recipe->operands.front();
    goal.root_is_kept = false;
  }
}

Plan plan(const Goal& goal, const Settled& settled, bool count_uses, const CallContext& caller) {
  Plan whole = Planner(settled, count_uses, caller).plan(goal);
  plan_lifetimes(whole, goal.root_is_kept);
  return whole;
}

}  // namespace pararuby::graph
