#include "ext/pararuby/graph/plan/evaluation.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ext/pararuby/cluster/checkpoint.h"
#include "ext/pararuby/cluster/context/time_limit.h"
#include "ext/pararuby/graph/nodes/poison.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/plan/stage_boundaries.h"

namespace pararuby::graph {
namespace {

using cluster::Job;

// The shares of a worker's free memory that an array may take unasked. Not keeping a reused array
// only costs time, but a heavy graph that goes on growing can no longer be fused at all.
constexpr double kReusedShare = 0.25;
constexpr double kHeavyShare = 0.5;

// What one pass is to do.
struct Goal {
  NodePtr root;
  IndexRange indices;
  Sink sink = &Fusion::store;
  bool defer_faults = false;
  bool root_is_kept = false;  // by the caller, afterwards
  bool will_fetch = false;
};

// False if the node stays pending for lack of memory. `how` is keep or compute.
bool keep_if_it_fits(const NodePtr& node, double share, const Job& job,
                     void (*how)(const NodePtr&, const Job&) = keep) {
  if (!fits(*node, share, job)) return false;
  try {
    how(node, job);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    return false;
  }
}

// An iteration cannot go on unless its steps are kept, and its earlier ones may be garbage that
// takes up their room.
bool step_fits(const Node& node, const Job& job) {
  if (fits(node, kHeavyShare, job)) return true;
  if (job.context.may_collect && job.time_limit == nullptr &&
      node.bytes() <= static_cast<double>(cluster::bytes_held())) {
    throw cluster::WantsCollection();
  }
  return false;
}

// Computes the steps beneath `root` in order, as far as they fit, and keeps the latest. It gives
// the node to fuse: `root`, or a copy that alone holds the latest step, if nothing else will need
// that.
NodePtr keep_steps(const NodePtr& root, bool root_is_kept, const Job& job) {
  const std::vector<NodePtr> latest = latest_steps(root);
  if (latest.empty() || !step_fits(*latest.back(), job)) return root;
  StepCopies copies = copy_steps(root);
  const bool has_earlier_steps = copies.steps.size() > latest.size();
  // Starting over would lose them.
  if (has_earlier_steps) job.caller.before_waiting();
  const bool keeps_latest = !(root_is_kept && copies.is_chain && has_earlier_steps);
  if (keeps_latest) copies.root = root;
  for (StepCopies::Step& waiting : copies.steps) {
    const StepCopies::Step step = std::move(waiting);
    if (step.copy->bytes() > latest.back()->bytes() && !fits(*step.copy, kHeavyShare, job))
      continue;
    keep(step.copy, job);
    if (step.original && keeps_latest) step.original->store(*step.copy->state().stored);
  }
  return copies.root;
}

// Computes the first fold that should be and has not been `tried`, and says whether there was one.
// A fold with faults stays pending, so that they surface in order.
bool keep_a_fold(const Fusion& fusion, bool root_is_kept, std::unordered_set<NodePtr>& tried,
                 const Job& job) {
  try {
    return std::ranges::any_of(folds_to_keep(fusion, root_is_kept), [&](const NodePtr& fold) {
      return tried.insert(fold).second && keep_if_it_fits(fold, kReusedShare, job, compute);
    });
  } catch (const Fault&) {
    return false;
  }
}

// What the pass will need again once its folds have gone over it, as in `e / e.sum(axis: 0)`.
std::vector<NodePtr> shared_with_folds(const Fusion& fusion, const NodePtr& root, const Goal& goal,
                                       const Job& job) {
  std::vector<NodePtr> folds = folds_to_keep(fusion, goal.root_is_kept);
  if (folds.empty()) return {};
  const Fusion rest(root, goal.indices.end - goal.indices.begin, goal.defer_faults, job.caller,
                    std::move(folds));
  std::vector<NodePtr> shared = needed_by_both(fusion, rest);
  if (!shared.empty()) job.caller.before_waiting();
  return shared;
}

// Computes what the pass needs or would waste work on, and fuses the rest.
Fusion prepare(const Goal& goal, const Job& job) {
  std::unordered_set<NodePtr> tried;
  const NodePtr root = keep_steps(goal.root, goal.root_is_kept, job);
  if (goal.root_is_kept) tried.insert(root);
  const auto keep_once = [&](const NodePtr& node) {
    return tried.insert(node).second && keep_if_it_fits(node, kReusedShare, job);
  };
  for (;;) {
    Fusion fusion(root, goal.indices.end - goal.indices.begin, goal.defer_faults, job.caller);
    goal.sink(fusion);
    if (!fusion.missing().empty()) {
      // Captures can nest as deeply as the graph is long, which needs a full-sized stack.
      job.caller.before_waiting();
      for (const NodePtr& node : fusion.missing()) keep(node, job);
      continue;
    }
    const bool counts_uses = job.time_limit == nullptr;
    if (counts_uses && std::ranges::any_of(shared_with_folds(fusion, root, goal, job), keep_once)) {
      continue;
    }
    if (keep_a_fold(fusion, goal.root_is_kept, tried, job)) continue;
    if (!counts_uses) return fusion;
    const std::vector<NodePtr> candidates = overused(fusion);
    if (!candidates.empty()) job.caller.before_waiting();
    if (std::none_of(candidates.begin(), candidates.end(), keep_once)) return fusion;
  }
}

cluster::Outcome run(const Goal& goal, const Job& job) {
  const Fusion fusion = prepare(goal, job);
  cluster::Outcome outcome =
      cluster::run(fusion.pass(), goal.indices.begin, goal.indices.end, job, goal.will_fetch);
  if (outcome.fault && fusion.falls_back(*outcome.fault)) return run(goal, job);
  if (outcome.fault) throw fusion.trace(*outcome.fault, job);
  if (job.time_limit == nullptr) {
    for (const Fusion::Use& use : fusion.uses()) use.node->add_usage(use.consumer, use.count);
  }
  return outcome;
}

// A contiguous slice is a range of its source, so it needs no kernel of its own.
Goal without_shifts(Goal goal) {
  for (;;) {
    const std::shared_ptr<const Recipe> recipe = goal.root->state().recipe;
    const View* view = recipe ? std::get_if<View>(&recipe->operation) : nullptr;
    if (view == nullptr || !view->is_shift()) return goal;
    goal.indices = {goal.indices.begin + view->offset, goal.indices.end + view->offset};
    goal.root = recipe->operands.front();
    goal.root_is_kept = false;
  }
}

// Making a range of a barrier also goes over the elements before it.
bool is_cheaper_in_part(const Primitive& primitive, const Node& node, IndexRange indices,
                        const Job& job) {
  const bool is_small_part = indices.end - indices.begin < node.size() / 2;
  const double gone_over = node.usage().total() + static_cast<double>(indices.end);
  return (primitive.has_exact_ranges() && is_small_part &&
          gone_over <= static_cast<double>(node.size())) ||
         !fits(node, kHeavyShare, job);
}

// Gives no columns if it has kept the barrier instead.
cluster::Columns run_barrier(const Goal& goal, const Node::State& state, const Job& job) {
  const Primitive& primitive = *primitive_of(state);
  const Node& node = *goal.root;
  if (goal.root_is_kept) return primitive.make(node, *state.recipe, goal.indices, job);
  if (!primitive.makes_ranges() || goal.defer_faults ||
      (job.time_limit == nullptr && !is_cheaper_in_part(primitive, node, goal.indices, job))) {
    keep(goal.root, job);
    return {};
  }
  cluster::Columns columns = primitive.make(node, *state.recipe, goal.indices, job);
  if (job.time_limit == nullptr) goal.root->add_usage(Usage::kRuby, goal.indices.end);
  return columns;
}

cluster::Outcome run_store(const Goal& goal, const Job& job) {
  if (cluster::Columns shared;
      goal.root_is_kept && !(shared = shared_columns(*goal.root)).empty()) {
    return {.fault = std::nullopt, .columns = std::move(shared), .faults = nullptr, .value = {}};
  }
  const Goal inner = without_shifts(goal);
  try {
    if (const Node::State state = inner.root->state(); primitive_of(state) != nullptr) {
      cluster::Columns columns = run_barrier(inner, state, job);
      if (!columns.empty())
        return {
            .fault = std::nullopt, .columns = std::move(columns), .faults = nullptr, .value = {}};
    }
    return run(inner, job);
  } catch (Fault& fault) {
    fault.position -= inner.indices.begin - goal.indices.begin;
    throw;
  }
}

Goal all_of(const NodePtr& node) {
  return {.root = node, .indices = {0, node->size()}, .root_is_kept = true};
}

// The data of a node whose first fault is known.
Stored past_faults(const NodePtr& node, const Fault& first, const Job& job) {
  const Node::State state = node->state();
  if (const Primitive* primitive = primitive_of(state)) {
    cluster::Columns sound;
    if (first.position > 0) sound = primitive->make(*node, *state.recipe, {0, first.position}, job);
    return spoiled(*node, sound, first, job);
  }
  Goal goal = all_of(node);
  goal.defer_faults = true;
  cluster::Outcome outcome = run_store(goal, job);
  return {std::move(outcome.columns), std::move(outcome.faults), first};
}

Sink sink_for(const Node& node, const Reduction& reduction) {
  return [&](Fusion& fusion) { reduce_with(fusion, node, reduction); };
}

Elements fetch(const cluster::Columns& columns, IndexRange indices, const Job& job) {
  Elements elements;
  for (const auto& column : columns)
    elements.push_back(column->read(indices.begin, indices.end, job));
  return elements;
}

Elements read_some(const NodePtr& node, IndexRange indices, const Job& job) {
  const Goal source = without_shifts({node, indices});
  if (const auto stored = source.root->state().stored; stored && !stored->faults) {
    return fetch(stored->columns, source.indices, job);
  }
  // An array that is read whole has been paid for, so it is kept already on its first use.
  const std::int64_t count = indices.end - indices.begin;
  const bool kept =
      count == node->size() && (primitive_of(node->state()) != nullptr ||
                                (is_worth_keeping(*node) && fits(*node, kReusedShare, job)));
  Goal goal = kept ? all_of(node) : Goal{node, indices};
  goal.will_fetch = true;
  const cluster::Columns columns = run_store(goal, job).columns;
  if (kept) node->store({columns});
  return fetch(columns, {0, count}, job);
}

}  // namespace

// The pass is first run as `compute` would, which shares that kernel and describes the first fault
// in full. Only then is it run again, past the faults.
void keep(const NodePtr& node, const Job& job) {
  if (node->state().stored) return;
  std::optional<Fault> first;
  try {
    return node->store({run_store(all_of(node), job).columns});
  } catch (const Fault& fault) {
    first = fault;
  }
  node->store(past_faults(node, *first, job));
}

cluster::Outcome run_pass(const NodePtr& root, IndexRange indices, const Sink& sink,
                          const Job& job) {
  return run({root, indices, sink}, job);
}

void compute(const NodePtr& node, const Job& job) {
  if (const std::shared_ptr<const Stored> stored = node->state().stored) {
    if (stored->first_fault) throw Fault(*stored->first_fault);
    return;
  }
  node->store({run_store(all_of(node), job).columns});
}

void bring_home(const NodePtr& node, const Job& job) {
  compute(node, job);
  const std::shared_ptr<const Stored> stored = node->state().stored;
  for (const auto& column : stored->columns) cluster::bring_home(*column, job);
}

void lighten(const NodePtr& node, const Job& job) {
  if (step_fits(*node, job)) keep_if_it_fits(node, kHeavyShare, job);
}

Elements read(const NodePtr& node, IndexRange indices, const Job& job) {
  if (indices.begin < 0 || indices.begin > indices.end || indices.end > node->size()) {
    throw Error(ErrorKind::kInternal, "a read leaves its array");
  }
  if (indices.begin == indices.end) return Elements(node->dtypes().size());
  return read_some(node, indices, job);
}

bool within(std::chrono::duration<double> patience, const Job& job,
            const std::function<void(const Job&)>& work) {
  cluster::TimeLimit limit(patience, job.caller);
  try {
    work({job.context, limit.caller(), &limit});
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    job.caller.throw_if_stopped();
    return false;
  }
}

std::optional<std::vector<Elements>> peek(const NodePtr& node, std::span<const IndexRange> ranges,
                                          std::chrono::duration<double> patience, const Job& job) {
  std::vector<Elements> all;
  const bool in_time = within(patience, job, [&](const Job& limited) {
    for (const IndexRange indices : ranges) all.push_back(read(node, indices, limited));
  });
  return in_time ? std::optional(std::move(all)) : std::nullopt;
}

Total reduce(const NodePtr& node, const Reduction& reduction, const Job& job) {
  return run({node, {0, node->size()}, sink_for(*node, reduction)}, job).value;
}

}  // namespace pararuby::graph
