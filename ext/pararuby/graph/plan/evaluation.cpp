#include "ext/pararuby/graph/plan/evaluation.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "ext/pararuby/cluster/context/time_limit.h"
#include "ext/pararuby/cluster/recovery/checkpoint.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/prepared_plan.h"
#include "ext/pararuby/graph/plan/primitive.h"

namespace pararuby::graph {
namespace {

using cluster::Job;

// False if there was no memory for the work.
bool has_memory_for(FunctionRef<void()> work) {
  try {
    work();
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

bool stores_the_same(const cluster::Pass& one, const cluster::Pass& other) {
  const auto key = [](const cluster::Pass& it) {
    return std::tie(it.stage, it.array_size, it.parameters, it.inputs, it.windows, it.tables);
  };
  return key(one) == key(other);
}

// A pass of an earlier plan, if there is one.
struct Planned {
  const PreparedPass* pass = nullptr;
  const Outline* outline = nullptr;

  [[nodiscard]] bool is_for(const NodePtr& root) const {
    return pass != nullptr && (*outline)[pass->root()].node == root;
  }
};

// Runs plans, and holds their buffers. A stage that memory has no room for is left out, and what
// would have read it is planned again.
class Executor {
 public:
  explicit Executor(const Job& job) : job_(job) {}

  cluster::Outcome run(const Goal& goal, Planned planned = {}) {
    cluster::Outcome outcome;
    if (planned.is_for(goal.root) && attempt(goal, planned, outcome)) return outcome;
    for (bool is_first = true;; is_first = false) {
      Outline outline;
      if (is_first && settled_.empty()) outline.describe(goal, counts_uses());
      const auto plan = prepare(goal, outline, settled_, counts_uses(), job_.caller);
      run_stages(*plan, outline);
      if (attempt(goal, {&plan->last, &outline}, outcome)) return outcome;
    }
  }

  Stored store(const Goal& goal, Planned planned = {}) {
    if (cluster::Columns shared;
        goal.root_is_kept && !(shared = shared_columns(*goal.root)).empty()) {
      return {std::move(shared)};
    }
    const Goal inner = without_shifts(goal);
    try {
      if (const Node::State state = inner.root->state(); primitive_of(state) != nullptr) {
        cluster::Columns columns = run_barrier(inner, state, job_);
        if (!columns.empty()) return {std::move(columns)};
      }
      cluster::Outcome outcome = run(inner, planned);
      return {std::move(outcome.columns), std::move(outcome.faults)};
    } catch (Fault& fault) {
      fault.position -= inner.indices.begin - goal.indices.begin;
      throw;
    }
  }

  // The pass is first run as `compute` would, which shares that kernel and describes the first
  // fault in full. Only then is it run again, past the faults.
  Stored store_past_faults(const NodePtr& node, Planned planned = {}) {
    Goal goal = all_of(node);
    Fault first;
    try {
      return store(goal, planned);
    } catch (const Fault& fault) {
      first = fault;
    }
    if (const Node::State state = node->state(); const Primitive* primitive = primitive_of(state)) {
      cluster::Columns sound;
      if (first.position > 0) {
        sound = primitive->make(*node, *state.recipe, {0, first.position}, job_);
      }
      return spoiled(*node, sound, first, job_);
    }
    goal.defer_faults = true;
    Stored stored = store(goal);
    stored.first_fault = first;
    return stored;
  }

 private:
  using Stage = PreparedPlan::Stage;

  [[nodiscard]] bool counts_uses() const { return job_.time_limit == nullptr; }

  // False if the goal has to be planned again.
  bool attempt(const Goal& goal, Planned planned, cluster::Outcome& outcome) const {
    cluster::Pass pass;
    if (!planned.pass->bind(*planned.outline, settled_.buffers, pass)) return false;
    outcome = cluster::run(pass, goal.indices.begin, goal.indices.end, job_, goal.will_fetch);
    if (outcome.fault) {
      // Only a fusion knows what a fault's site stands for.
      const Fusion fusion = fuse(goal, settled_.buffers, job_.caller);
      if (!fusion.missing().empty() || fusion.pass().stage->bytes() != pass.stage->bytes() ||
          fusion.falls_back(*outcome.fault)) {
        return false;
      }
      throw fusion.trace(*outcome.fault, job_);
    }
    if (counts_uses()) planned.pass->count_uses(*planned.outline);
    return true;
  }

  // Starting over on another thread loses the buffers, so a long plan does that at once. So
  // does one that is profiled, in which their passes would show twice.
  void run_stages(const PreparedPlan& plan, Outline& outline) {
    constexpr auto kLongestQuickPlan = std::chrono::milliseconds(20);
    if (plan.stages.empty()) return;
    if (!job_.context.recorders.empty() && !std::ranges::all_of(plan.stages, &Stage::is_kept)) {
      job_.caller.before_waiting();
    }
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t done = 0; done < plan.stages.size(); ++done) {
      if (done > 1 && std::has_single_bit(done) &&
          (std::chrono::steady_clock::now() - start) * plan.stages.size() >
              kLongestQuickPlan * done) {
        job_.caller.before_waiting();
      }
      run_stage(plan.stages[done], outline);
    }
  }

  void run_stage(const Stage& stage, Outline& outline) {
    const NodePtr& node = outline[stage.node].node;
    if (!node->stored() && !try_stage(stage, outline)) settled_.left_pending.insert(node->serial());
    // A stage that was left out is fused with its readers, which then need what it would have read.
    if (settled_.left_pending.empty()) {
      for (const std::size_t buffer : stage.ending_buffers) {
        settled_.buffers.erase(outline[buffer].node->serial());
      }
    }
    for (const std::size_t number : stage.last_mentions) outline.drop(number);
  }

  bool try_stage(const Stage& stage, const Outline& outline) {
    const NodePtr& node = outline[stage.node].node;
    const auto make = [&] {
      Stored stored = result_of(stage, outline);
      if (stage.is_kept) return node->store(std::move(stored));
      settled_.buffers[node->serial()] = std::make_shared<const Stored>(std::move(stored));
    };
    if (stage.reason == Plan::Reason::kStep && node->bytes() > largest_step_) {
      if (!step_fits(*node, job_)) return false;
      largest_step_ = node->bytes();
    }
    if (stage.reason == Plan::Reason::kNeeded || stage.reason == Plan::Reason::kStep) {
      make();
      return true;
    }
    try {
      return fits(*node, kReusedShare, job_) && has_memory_for(make);
    } catch (const Fault&) {
      return false;  // of a fold, which stays pending so that faults surface in order
    }
  }

  // Equal nodes, such as a mean that is written twice, come to equal passes, and share a result.
  // That is only looked for in reductions, since a pass that is remembered holds on to its inputs.
  Stored result_of(const Stage& stage, const Outline& outline) {
    const NodePtr& node = outline[stage.node].node;
    const Planned planned{stage.pass ? &*stage.pass : nullptr, &outline};
    const auto make = [&] {
      return stage.reason == Plan::Reason::kFold ? store(all_of(node), planned)
                                                 : store_past_faults(node, planned);
    };
    if (!stage.is_kept || !stage.has_folds || !planned.is_for(node)) return make();
    cluster::Pass pass;
    if (!planned.pass->bind(outline, settled_.buffers, pass)) return make();
    for (const auto& [earlier, result] : reductions_) {
      if (stores_the_same(earlier, pass)) return result;
    }
    Stored result = make();
    if (!result.first_fault) reductions_.emplace_back(std::move(pass), result);
    return result;
  }

  const Job& job_;
  std::vector<std::pair<cluster::Pass, Stored>> reductions_;
  Settled settled_;
  double largest_step_ = 0;  // in bytes. Later steps take the room of earlier ones
};

Elements fetch(const cluster::Columns& columns, IndexRange indices, const Job& job) {
  Elements elements;
  for (const auto& column : columns) elements.push_back(cluster::read(*column, indices, job));
  return elements;
}

Elements read_some(const NodePtr& node, IndexRange indices, const Job& job) {
  const Goal source = without_shifts({node, indices});
  if (const auto stored = source.root->stored(); stored && !stored->faults) {
    return fetch(stored->columns, source.indices, job);
  }
  // An array that is read whole has been paid for, so it is kept already on its first use.
  const std::int64_t count = indices.end - indices.begin;
  const bool kept =
      count == node->size() && (primitive_of(node->state()) != nullptr ||
                                (is_worth_keeping(*node) && fits(*node, kReusedShare, job)));
  Goal goal = kept ? all_of(node) : Goal{node, indices};
  goal.will_fetch = true;
  const cluster::Columns columns = Executor(job).store(goal).columns;
  if (kept) node->store({columns});
  return fetch(columns, {0, count}, job);
}

}  // namespace

void keep(const NodePtr& node, const Job& job) {
  if (!node->stored()) node->store(Executor(job).store_past_faults(node));
}

cluster::Outcome run_pass(const NodePtr& root, IndexRange indices, const Sink& sink,
                          const Job& job) {
  return Executor(job).run({root, indices, sink});
}

void compute(const NodePtr& node, const Job& job) {
  if (const std::shared_ptr<const Stored> stored = node->stored()) {
    if (stored->first_fault) throw Fault(*stored->first_fault);
    return;
  }
  node->store(Executor(job).store(all_of(node)));
}

void bring_home(const NodePtr& node, const Job& job) {
  compute(node, job);
  const std::shared_ptr<const Stored> stored = node->stored();
  for (const auto& column : stored->columns) cluster::bring_home(*column, job);
}

void lighten(const NodePtr& node, const Job& job) {
  if (step_fits(*node, job)) has_memory_for([&] { keep(node, job); });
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

Total reduce(const NodePtr& node, const Reduction& reduction, const Job& job) {
  require(node->size() > 0, "an empty array has no total");
  return Executor(job)
      .run({.root = node, .indices = {0, node->size()}, .reduction = &reduction})
      .value;
}

}  // namespace pararuby::graph
