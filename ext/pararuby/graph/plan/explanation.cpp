#include "ext/pararuby/graph/plan/explanation.h"

#include <array>
#include <set>

#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/graph/plan/plan.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ir/printer.h"

namespace pararuby::graph {
namespace {

// In the order of Recipe::operation.
constexpr std::array kOperationNames{"indices", "range", "map",    "zip",     "unzip", "view",
                                     "concat",  "where", "gather", "stencil", "fold",  "fallback"};

std::optional<std::uint32_t> site_of(const Recipe& recipe) {
  if (const auto* gather = std::get_if<Gather>(&recipe.operation)) return gather->site;
  const Call* call = recipe.block();
  if (call == nullptr) {
    const auto* runs = std::get_if<Runs>(&recipe.operation);
    return runs != nullptr ? std::optional(runs->site) : std::nullopt;
  }
  if (call->blame) return call->blame;
  for (const v1::Instruction& instruction : call->kernel->function.body()) {
    if (instruction.site() != 0) return static_cast<std::uint32_t>(instruction.site());
  }
  return std::nullopt;
}

ExplainedPass::Step explain_step(const Fusion::Step& step) {
  const std::string array = to_string(step.node->shape()) + " " + step.node->type().to_string();
  const std::shared_ptr<const Recipe>& recipe = step.state.recipe;
  if (!recipe) return {"data " + array};
  if (const auto* barrier = std::get_if<Barrier>(&recipe->operation)) {
    return {barrier->primitive->name() + " " + array};
  }
  return {kOperationNames.at(recipe->operation.index()) + (" " + array), site_of(*recipe)};
}

std::vector<ExplainedPass::Step> explain_steps(const Fusion& fusion) {
  std::vector<ExplainedPass::Step> steps;
  std::set<const Node*> listed;
  for (const Fusion::Step& step : fusion.steps()) {
    if (step.node && listed.insert(step.node.get()).second) steps.push_back(explain_step(step));
  }
  return steps;
}

}  // namespace

std::vector<ExplainedPass> explain(const NodePtr& node, const Sink& sink, bool as_ir,
                                   const cluster::Job& job) {
  const Node::State root = node->state();
  if (root.stored) return {{{explain_step({node, root})}, ""}};
  const auto source_of = [&](const SealedStage& stage) {
    return (as_ir ? ir::print(stage.message()) : "") +
           job.context.worker_set->explain(stage, job.context.device, as_ir, job.caller);
  };
  Goal goal = all_of(node);
  goal.sink = sink;
  const Plan whole = plan(goal, {}, true, job.caller);

  std::vector<ExplainedPass> passes;
  for (const Plan::Stage& stage : whole.stages) {
    const Node::State state = stage.node->state();
    const Primitive* primitive = primitive_of(state);
    ExplainedPass& pass = passes.emplace_back();
    if (stage.fusion) pass = {explain_steps(*stage.fusion), source_of(*stage.fusion->pass().stage)};
    if (primitive != nullptr || !stage.fusion)
      pass.steps.push_back(explain_step({stage.node, state}));
    if (primitive != nullptr && !stage.fusion) pass.source = source_of(*primitive->unfused_stage());
  }
  if (primitive_of(root) == nullptr) {
    passes.push_back({explain_steps(whole.last), source_of(*whole.last.pass().stage)});
  }
  return passes;
}

}  // namespace pararuby::graph
