#include "ext/pararuby/graph/in_order.h"

#include <algorithm>
#include <utility>

#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

using cluster::Columns;
using Fold = v1::Stage::Fold;

constexpr std::int64_t kSlab = std::int64_t{1} << 22;
// Each pass copies the state of every key.
constexpr std::int64_t kElementsPerKey = 8;
// Enough to keep the threads of a few workers busy.
constexpr std::int64_t kRestartsPerSlab = 256;

// For a fault in a copy of the elements from `begin`.
Fault moved(Fault fault, std::int64_t begin) {
  if (fault.index == Shape{fault.position}) fault.index.front() += begin;
  fault.position += begin;
  return fault;
}

}  // namespace

Columns joined(const std::vector<Columns>& slabs) {
  Columns columns;
  for (const auto& first : slabs.front()) {
    std::vector<cluster::Column::Slice> slices;
    slices.reserve(slabs.size());
    for (const Columns& slab : slabs) {
      slices.push_back({slab[columns.size()], 0, slab[columns.size()]->size()});
    }
    columns.push_back(cluster::Column::of_slices(first->dtype(), slices));
  }
  return columns;
}

void fold_with(Fusion& fusion, InOrder::Layout layout, const std::shared_ptr<const Recipe>& step,
               const Columns& states, Fold::Keeps keeps) {
  FunctionKey& function = fusion.combine();
  Values arguments;
  for (const auto& column : states) {
    arguments.push_back(function.compute(v1::OPCODE_ARGUMENT, traits_of(column->dtype()).type, {},
                                         std::ssize(arguments)));
  }
  const auto& values = fusion.values();
  const Values items(values.begin() + (layout == InOrder::Layout::kKeyed ? 1 : 0), values.end());
  for (const Value item : take_arguments(fusion, function, items, states.size())) {
    arguments.push_back(item);
  }
  const auto call = [&] { return fusion.call_combiner(function, step, arguments); };
  if (layout != InOrder::Layout::kWithHeads) return fusion.fold(call(), states, keeps);

  const auto head = arguments.end() - std::ssize(states) - 1;
  const Value is_head = *head;
  Values first(head + 1, arguments.end());
  arguments.erase(head, arguments.end());
  const auto restart = [&] { return first; };
  fusion.fold(function.branch(is_head, restart, call), states, keeps);
}

InOrder::InOrder(NodePtr values, Layout layout, Recipe step, Columns states,
                 std::span<const std::int64_t> restarts, const cluster::Job& job)
    : values_(std::move(values)),
      layout_(layout),
      step_(std::make_shared<const Recipe>(std::move(step))),
      states_(std::move(states)),
      restarts_(restarts),
      job_(job) {}

Columns InOrder::reduce(IndexRange indices) {
  for (IndexRange slab; !indices.empty(); indices.begin = slab.end) {
    slab = first_slab(indices);
    if (layout_ == Layout::kKeyed) {
      states_ = run(slab, Fold::KEEPS_BY_KEY);
    } else {
      carry_last(run(slab, Fold::KEEPS_LAST));
    }
  }
  return states_;
}

Columns InOrder::scan(IndexRange indices, const Recipe* finish) {
  std::vector<Columns> slabs;
  for (IndexRange slab; !indices.empty(); indices.begin = slab.end) {
    slab = first_slab(indices);
    Columns& columns = slabs.emplace_back(run(slab, Fold::KEEPS_EACH));
    carry_last(columns);
    if (finish == nullptr) continue;
    const NodePtr states = from_columns(step_->block()->kernel->result, {slab.size()}, columns);
    try {
      const NodePtr elements = map(states->shape(), *finish, {states});
      columns = run_pass(elements, {0, slab.size()}, &Fusion::store, job_).columns;
    } catch (const Fault& fault) {
      throw moved(fault, slab.begin);
    }
  }
  return joined(slabs);
}

Columns InOrder::reduce_each() {
  std::vector<Columns> slabs;
  for (IndexRange rest{0, values_->size()}, slab; !rest.empty(); rest.begin = slab.end) {
    slab = restarts_.empty() ? rest : first_slab(rest);
    slabs.push_back(restarts_.empty() ? reduce(slab) : run(slab, Fold::KEEPS_LAST));
  }
  return joined(slabs);
}

IndexRange InOrder::first_slab(IndexRange indices) const {
  const std::int64_t length = std::max(kSlab, kElementsPerKey * states_.front()->size());
  if (restarts_.empty()) return {indices.begin, indices.begin + std::min(indices.size(), length)};
  const auto next = std::ranges::upper_bound(restarts_, indices.begin) - restarts_.begin();
  const auto far = std::ranges::upper_bound(restarts_, indices.begin + length) - restarts_.begin();
  const auto last = static_cast<std::size_t>(std::max(next + kRestartsPerSlab, far));
  return {indices.begin,
          std::min(indices.end, last < restarts_.size() ? restarts_[last] : INT64_MAX)};
}

// Costly elements are computed first, on all devices.
Columns InOrder::run(IndexRange slab, Fold::Keeps keeps) {
  const bool has_heads = layout_ == Layout::kWithHeads;
  const std::shared_ptr<const Recipe> zipped = has_heads ? values_->recipe() : nullptr;
  if (is_cheap_to_repeat(zipped ? *zipped->operands.front() : *values_, 2)) {
    return run_on(values_, slab, 0, keeps);
  }
  Columns columns;
  try {
    columns = run_pass(values_, slab, &Fusion::store, job_).columns;
  } catch (const Fault& fault) {
    // The block may fail before that element does.
    if (fault.position > slab.begin) run({slab.begin, fault.position}, keeps);
    throw;
  }
  try {
    const NodePtr copy = from_columns(values_->type(), {slab.size()}, std::move(columns));
    return run_on(copy, {0, slab.size()}, slab.begin, keeps);
  } catch (const Fault& fault) {
    throw moved(fault, slab.begin);
  }
}

// Position 0 of the root is position `shift` of the values.
Columns InOrder::run_on(const NodePtr& root, IndexRange indices, std::int64_t shift,
                        Fold::Keeps keeps) {
  std::vector<std::int64_t> restarts;
  for (const std::int64_t restart : restarts_) {
    if (restart - shift > indices.begin && restart - shift < indices.end) {
      restarts.push_back(restart - shift);
    }
  }
  // A task can end only at a restart, so there is one for each worker at most.
  std::vector<std::int64_t> cuts;
  if (!restarts.empty()) {
    const auto workers =
        std::ssize(job_.context.worker_set->with_device(job_.context.device, job_.caller));
    for (std::int64_t worker = 1; worker < workers; ++worker) {
      const auto cut =
          std::ranges::lower_bound(restarts, indices.begin + indices.size() / workers * worker);
      if (cut != restarts.end()) cuts.push_back(*cut);
    }
  }
  cuts.push_back(indices.end);

  const Sink sink = [&](Fusion& fusion) {
    fold_with(fusion, layout_, step_, states_, keeps);
    fusion.pass().restarts = restarts;
    fusion.pass().cuts = cuts;
  };
  return run_pass(root, indices, sink, job_).columns;
}

void InOrder::carry_last(const Columns& columns) {
  states_.clear();
  for (const auto& column : columns) {
    const cluster::Column::Slice last{column, column->size() - 1, column->size()};
    states_.push_back(cluster::Column::of_slices(column->dtype(), {last}));
  }
}

}  // namespace pararuby::graph
