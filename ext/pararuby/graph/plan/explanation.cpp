#include "ext/pararuby/graph/plan/explanation.h"

#include <array>
#include <map>
#include <set>

#include "ext/pararuby/cluster/worker_set.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/plan/stage_boundaries.h"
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

// Fuses as computing it would, without the steps and the folds that would be computed first.
Fusion fuse(const Primitive::FirstPass& pass, bool root_is_kept, const CallContext& caller) {
  std::vector<NodePtr> apart = latest_steps(pass.root);
  for (;;) {
    Fusion fusion(pass.root, pass.root->size(), false, caller, apart);
    std::vector<NodePtr> folds = folds_to_keep(fusion, root_is_kept);
    std::erase(folds, pass.root);
    if (folds.empty()) {
      pass.sink(fusion);
      return fusion;
    }
    apart.push_back(folds.front());
  }
}

}  // namespace

std::vector<ExplainedPass> explain(const NodePtr& node, bool as_ir, const cluster::Job& job) {
  job.caller.before_waiting();
  const auto source_of = [&](const SealedStage& stage) {
    return (as_ir ? ir::print(stage.message()) : "") +
           job.context.worker_set->explain(stage, job.context.device, as_ir, job.caller);
  };
  std::map<std::uint64_t, ExplainedPass> passes;  // by serial number, so captures come first
  for (std::vector waiting{node}; !waiting.empty();) {
    const NodePtr root = std::move(waiting.back());
    waiting.pop_back();
    if (passes.contains(root->serial())) continue;
    const Node::State state = root->state();
    const Primitive* primitive = primitive_of(state);
    if (const SealedStage* stage = primitive != nullptr ? primitive->unfused_stage() : nullptr) {
      passes[root->serial()] = {{explain_step({root, state})}, source_of(*stage)};
      for (const NodePtr& operand : state.recipe->operands) {
        if (operand->state().recipe) waiting.push_back(operand);
      }
      continue;
    }
    const Primitive::FirstPass first = primitive != nullptr
                                           ? primitive->first_pass(*root, *state.recipe)
                                           : Primitive::FirstPass{root, &Fusion::store};
    const Fusion fusion = fuse(first, primitive == nullptr, job.caller);
    ExplainedPass& pass = passes[root->serial()];
    std::set<const Node*> listed;
    for (const Fusion::Step& step : fusion.steps()) {
      if (step.node && listed.insert(step.node.get()).second)
        pass.steps.push_back(explain_step(step));
    }
    if (primitive != nullptr) pass.steps.push_back(explain_step({root, state}));
    if (state.recipe) pass.source = source_of(*fusion.pass().stage);
    waiting.insert(waiting.end(), fusion.missing().begin(), fusion.missing().end());
  }
  std::vector<ExplainedPass> ordered;
  ordered.reserve(passes.size());
  for (auto& [serial, pass] : passes) ordered.push_back(std::move(pass));
  return ordered;
}

}  // namespace pararuby::graph
