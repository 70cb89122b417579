#include "ext/pararuby/plan/evaluation.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ext/pararuby/cluster/home.h"
#include "ext/pararuby/cluster/time_limit.h"
#include "ext/pararuby/plan/keeping.h"
#include "ext/pararuby/plan/lineage.h"

namespace pararuby::plan {
namespace {

using cluster::Job;

// The shares of a worker's free memory that an array may take unasked. Not keeping a reused array
// only costs time, but a heavy graph that goes on growing can no longer be fused at all.
constexpr double kReusedShare = 0.25;
constexpr double kHeavyShare = 0.5;

// What one pass is to do.
struct Goal {
  NodePtr root;
  Stretch stretch;
  const Reduction* reduction = nullptr;  // or else it stores
  bool defer_faults = false;
  bool is_use = true;         // it counts toward keeping what it computes
  bool root_is_kept = false;  // by the caller, afterwards
  bool will_fetch = false;
};

void keep(const NodePtr& node, const Job& job);

// False if the node stays pending for lack of memory.
bool keep_if_it_fits(const NodePtr& node, double share, const Job& job) {
  if (!fits(*node, share, job)) return false;
  try {
    keep(node, job);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    return false;
  }
}

// Computes what the pass needs or would waste work on, and fuses the rest.
Fusion prepare(const Goal& goal, const Job& job) {
  std::unordered_set<NodePtr> tried;
  if (goal.root_is_kept) tried.insert(goal.root);
  const auto keep_once = [&](const NodePtr& node) {
    return tried.insert(node).second && keep_if_it_fits(node, kReusedShare, job);
  };
  for (;;) {
    Fusion fusion(goal.root, goal.stretch.end - goal.stretch.begin, goal.defer_faults, job.caller);
    if (goal.reduction != nullptr) {
      reduce_with(fusion, *goal.root, *goal.reduction);
    } else {
      fusion.store();
    }
    if (!fusion.missing().empty()) {
      // Captures can nest as deeply as the graph is long, which needs a full-sized stack.
      job.caller.before_waiting();
      for (const NodePtr& node : fusion.missing()) keep(node, job);
      continue;
    }
    if (!goal.is_use || job.time_limit != nullptr) return fusion;
    const std::vector<NodePtr> candidates = overused(fusion);
    if (!candidates.empty()) job.caller.before_waiting();
    if (std::none_of(candidates.begin(), candidates.end(), keep_once)) return fusion;
  }
}

cluster::Outcome run(const Goal& goal, const Job& job) {
  const Fusion fusion = prepare(goal, job);
  cluster::Outcome outcome =
      cluster::run(fusion.pass(), goal.stretch.begin, goal.stretch.end, job, goal.will_fetch);
  if (outcome.fault) throw fusion.trace(*outcome.fault, job);
  if (goal.is_use && job.time_limit == nullptr) {
    for (const Fusion::Use& use : fusion.uses()) use.node->add_usage(use.consumer, use.count);
  }
  return outcome;
}

// A contiguous slice is a stretch of its source, so it needs no kernel of its own.
Goal without_shifts(Goal goal) {
  for (;;) {
    const std::shared_ptr<const Recipe> recipe = goal.root->state().recipe;
    const View* view = recipe ? std::get_if<View>(&recipe->operation) : nullptr;
    if (view == nullptr || !view->is_shift()) return goal;
    goal.stretch = {goal.stretch.begin + view->offset, goal.stretch.end + view->offset};
    goal.root = recipe->operands.front();
    goal.root_is_kept = false;
  }
}

cluster::Outcome run_store(const Goal& goal, const Job& job) {
  const Goal inner = without_shifts(goal);
  try {
    return run(inner, job);
  } catch (Fault& fault) {
    fault.position -= inner.stretch.begin - goal.stretch.begin;
    throw;
  }
}

Goal all_of(const NodePtr& node) {
  return {.root = node, .stretch = {0, node->size()}, .root_is_kept = true};
}

void store(const NodePtr& node, Stored stored) {
  if (!stored.is_local()) stored.lineage = lineage_of(node);
  node->store(std::move(stored));
}

// The pass is first run as `compute` would, which shares that kernel and describes the first fault
// in full. Only then is it run again, past the faults.
void keep(const NodePtr& node, const Job& job) {
  if (node->state().stored) return;
  Goal goal = all_of(node);
  Stored stored;
  try {
    stored.columns = run_store(goal, job).columns;
  } catch (const Fault& fault) {
    stored.first_fault = fault;
  }
  if (stored.first_fault) {
    goal.defer_faults = true;
    cluster::Outcome outcome = run_store(goal, job);
    stored.columns = std::move(outcome.columns);
    stored.faults = std::move(outcome.faults);
  }
  store(node, std::move(stored));
}

void recover(std::vector<NodePtr> waiting, const Job& job);

template <class Work>
auto recovering(const NodePtr& node, const Reduction* reduction, const Job& job, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDataLost) throw;
  }
  job.caller.before_waiting();
  std::vector needed{node};
  if (reduction != nullptr && reduction->combiner) {
    for (const NodePtr& captured : reduction->combiner->captured) needed.push_back(captured);
  }
  recover(std::move(needed), job);
  return work();
}

void recompute(const NodePtr& node, const NodePtr& lineage, const Job& job) {
  if (!lineage) {
    throw Error(
        ErrorKind::kDataLost,
        "an array of shape " + to_string(node->shape()) +
            " was only on a GPU that has failed or that this forked process cannot use; or it was "
            "on a worker that is closed or has lost it, and it came from a CudaKernel "
            "or its history was too long to keep; return it from the block of `connect` to "
            "bring it home");
  }
  const NodePtr fresh = rebuild(lineage, [&](const NodePtr& built) {
    if (is_heavy(*built)) lighten(built, job);
  });
  recovering(fresh, nullptr, job, [&] { keep(fresh, job); });
  node->store(*fresh->state().stored);
}

// Finds the data beneath these nodes that is out of reach, and makes it again.
void recover(std::vector<NodePtr> waiting, const Job& job) {
  std::unordered_set<NodePtr> seen;
  while (!waiting.empty()) {
    const NodePtr node = std::move(waiting.back());
    waiting.pop_back();
    if (!seen.insert(node).second) continue;
    const Node::State state = node->state();
    if (state.recipe) {
      for (NodePtr& source : state.recipe->sources()) waiting.push_back(std::move(source));
      continue;
    }
    const cluster::Columns columns = state.stored->all_columns();
    const auto survives = [&](const auto& column) { return column->survives(job); };
    if (!std::all_of(columns.begin(), columns.end(), survives)) {
      recompute(node, state.stored->lineage, job);
    }
  }
}

Elements fetch(const cluster::Columns& columns, Stretch stretch, const Job& job) {
  Elements elements;
  for (const auto& column : columns)
    elements.push_back(column->read(stretch.begin, stretch.end, job));
  return elements;
}

Elements read_once(const NodePtr& node, Stretch stretch, const Job& job) {
  const Goal source = without_shifts({node, stretch});
  if (const auto stored = source.root->state().stored; stored && !stored->faults) {
    return fetch(stored->columns, source.stretch, job);
  }
  // An array that is read whole has been paid for, so it is kept already on its first use.
  const std::int64_t count = stretch.end - stretch.begin;
  const bool kept =
      count == node->size() && is_worth_keeping(*node) && fits(*node, kReusedShare, job);
  Goal goal = kept ? all_of(node) : Goal{node, stretch};
  goal.will_fetch = true;
  const cluster::Columns columns = run_store(goal, job).columns;
  if (kept) store(node, {columns});
  return fetch(columns, {0, count}, job);
}

}  // namespace

void compute(const NodePtr& node, const Job& job) {
  if (const std::shared_ptr<const Stored> stored = node->state().stored) {
    if (stored->first_fault) throw Fault(*stored->first_fault);
    return;
  }
  recovering(node, nullptr, job, [&] { store(node, {run_store(all_of(node), job).columns}); });
}

void bring_home(const NodePtr& node, const Job& job) {
  compute(node, job);
  recovering(node, nullptr, job, [&] {
    const cluster::Columns columns = node->state().stored->columns;
    for (const auto& column : columns) {
      if (!column->is_local()) column->copy_to(cluster::home(), job);
    }
    node->store({columns});
  });
}

void with_data(const std::vector<NodePtr>& nodes, const Job& job,
               const std::function<void()>& work) {
  for (const NodePtr& node : nodes) compute(node, job);
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDataLost) throw;
  }
  recover(nodes, job);
  work();
}

void lighten(const NodePtr& node, const Job& job) {
  recovering(node, nullptr, job, [&] { keep_if_it_fits(node, kHeavyShare, job); });
}

Elements read(const NodePtr& node, Stretch stretch, const Job& job) {
  if (stretch.begin < 0 || stretch.begin > stretch.end || stretch.end > node->size()) {
    throw Error(ErrorKind::kInternal, "a read leaves its array");
  }
  if (stretch.begin == stretch.end) return Elements(node->dtypes().size());
  return recovering(node, nullptr, job, [&] { return read_once(node, stretch, job); });
}

std::optional<std::vector<Elements>> peek(const NodePtr& node, std::span<const Stretch> stretches,
                                          std::chrono::duration<double> patience, const Job& job) {
  cluster::TimeLimit limit(patience, job.caller);
  const Job limited{job.context, limit.caller(), &limit};
  try {
    std::vector<Elements> all;
    for (const Stretch stretch : stretches) all.push_back(read(node, stretch, limited));
    return all;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    job.caller.throw_if_stopped();
    return std::nullopt;
  }
}

Total reduce(const NodePtr& node, const Reduction& reduction, const Job& job) {
  return recovering(node, &reduction, job, [&] {
    return run({node, {0, node->size()}, &reduction}, job).value;
  });
}

std::vector<Total> sample(const NodePtr& node, const Reduction& reduction,
                          std::span<const std::int64_t> positions, const Job& job) {
  // These few elements are the library's business, not part of the user's profile.
  cluster::Context unrecorded = job.context;
  unrecorded.recorders.clear();
  const Job quiet{unrecorded, job.caller};
  return recovering(node, &reduction, job, [&] {
    const Fusion fusion =
        prepare({.root = node, .stretch = {0, 1}, .reduction = &reduction, .is_use = false}, job);
    std::vector<Total> leaves;
    for (const std::int64_t position : positions) {
      cluster::Outcome outcome = cluster::run(fusion.pass(), position, position + 1, quiet);
      if (!outcome.fault) leaves.push_back(std::move(outcome.value));
    }
    return leaves;
  });
}

}  // namespace pararuby::plan
