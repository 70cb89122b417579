#include "ext/pararuby/graph/plan/outline.h"

#include <algorithm>
#include <bit>

#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/plan/stage_cache.h"

namespace pararuby::graph {
namespace {

// More than a graph has before it is computed for being heavy. It bounds the stack that is needed.
constexpr std::size_t kMostEntries = 128;
constexpr std::int64_t kSeenBefore = -1;
constexpr std::int64_t kData = -2;

}  // namespace

void Outline::describe(const Goal& goal, bool count_uses) {
  if (goal.sink || goal.defer_faults) return;
  const Reduction* const reduction = goal.reduction;
  add(choice_of_passes(), goal.indices.size(), goal.root_is_kept, count_uses,
      reduction != nullptr ? static_cast<int>(reduction->kind) : -1);
  bool has_key = describe(goal.root);
  if (has_key && reduction != nullptr && reduction->combiner) {
    entries_.push_back({nullptr, reduction->combiner});
    has_key = describe(*reduction->combiner);
  }
  if (!has_key) return key_.clear();
  for (const Entry& entry : entries_) {
    if (entry.node && entry.recipe) describe_usage(*entry.node);
  }
}

bool Outline::describe(const NodePtr& node) {
  const auto* const seen = std::ranges::find(entries_, node, &Entry::node);
  if (seen != entries_.end()) {
    add(kSeenBefore, seen - entries_.begin());
    return true;
  }
  if (entries_.size() == kMostEntries) return false;
  Node::State state = node->state();
  const Recipe* const recipe = state.recipe.get();
  entries_.push_back({node, std::move(state.recipe)});
  add_all(node->dtypes());
  add_all(node->shape());
  if (recipe != nullptr) return describe(*recipe);
  add(kData);
  return !state.stored->faults;
}

bool Outline::describe(const Recipe& recipe) {
  const auto& operation = recipe.operation;
  add(operation.index(), recipe.operands.size(), recipe.captured.size(), recipe.may_hold_stencil);
  const auto describe_each = [&](const NodePtr& node) { return describe(node); };
  if (!std::ranges::all_of(recipe.operands, describe_each) ||
      !std::ranges::all_of(recipe.captured, describe_each)) {
    return false;
  }

  if (const Call* const block = recipe.block()) describe(*block);
  if (const auto* const view = std::get_if<View>(&operation)) {
    // A view of data may move freely, so that a loop over the rows of a matrix has one plan.
    const Entry& source = *std::ranges::find(entries_, recipe.operands.front(), &Entry::node);
    if (source.recipe || source.node->size() >= kShortLimit) add(view->offset);
    describe(view->axes);
  } else if (const auto* const stencil = std::get_if<Stencil>(&operation)) {
    add(stencil->reads);
    for (const Stencil::Edge& edge : stencil->edges) {
      add(edge.boundary);
      add_all(edge.constant);
    }
    for (const Stencil::Offsets& offsets : stencil->offsets) add(offsets.low, offsets.high);
  } else if (const auto* const sequence = std::get_if<Sequence>(&operation)) {
    add(sequence->first, sequence->step);
  } else if (const auto* const member = std::get_if<Member>(&operation)) {
    add(member->first_column);
  } else if (const auto* const parts = std::get_if<Concatenation>(&operation)) {
    add_all(parts->widths);
  } else if (const auto* const gather = std::get_if<Gather>(&operation)) {
    add(gather->site, gather->view.offset);
    describe(gather->view.axes);
    describe(gather->indexed);
  } else if (const auto* const runs = std::get_if<Runs>(&operation)) {
    describe(*runs);
  } else if (const auto* const fallback = std::get_if<Fallback>(&operation)) {
    return !*fallback->is_needed;
  } else if (const auto* const barrier = std::get_if<Barrier>(&operation)) {
    return barrier->primitive->unfused_stage() != nullptr;
  }
  return true;
}

// What a block captures is bound later, but for the lengths of arrays, which shape its stage.
void Outline::describe(const Call& call) {
  add(call.kernel->id);
  for (std::size_t i = 0; i < call.parameters.size(); ++i) {
    if (call.kernel->parameters[i].axis) add(call.parameters[i] < kShortLimit);
  }
  for (const Call::Table& table : call.tables) add(table.captured);
}

void Outline::describe(std::span<const View::Axis> axes) {
  add(axes.size());
  for (const View::Axis& axis : axes) add(axis.length, axis.stride);
}

void Outline::describe(const Runs& runs) {
  add(runs.layout.index(), runs.combining, runs.site, runs.is_partial, runs.follows_level,
      runs.most_leaves);
  add_all(runs.leaf_dtypes);
  if (const auto* const columns = std::get_if<Runs::Columns>(&runs.layout)) {
    return add(columns->rows, columns->width, columns->blocks, columns->block_rows, columns->ways);
  }
  const auto& [reach, width] = std::get<Runs::Segments>(runs.layout);
  add(reach.period, reach.step, reach.low, reach.high, width);
}

// Beyond the point at which a node is overused, more use changes no plan.
void Outline::describe_usage(const Node& node) {
  const Usage usage = node.usage();
  if (usage.total() == 0) return add(0);
  if (usage.by_others > kOveruse * static_cast<double>(node.size())) return add(1);
  add(2, std::bit_cast<std::int64_t>(usage.by_that_consumer),
      std::bit_cast<std::int64_t>(usage.by_others),
      number_of_serial(usage.consumer).value_or(kMostEntries));
}

bool Outline::is_current() const {
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    return !entry.node || entry.node->recipe() == entry.recipe;
  });
}

std::size_t Outline::number_of(const NodePtr& node) {
  const auto* const found = std::ranges::find(entries_, node, &Entry::node);
  if (found != entries_.end()) return found - entries_.begin();
  key_.clear();
  entries_.push_back({node, nullptr});
  return entries_.size() - 1;
}

std::optional<std::size_t> Outline::number_of(const Recipe* recipe) const {
  for (std::size_t number = 0; recipe != nullptr && number < entries_.size(); ++number) {
    if (entries_[number].recipe.get() == recipe) return number;
  }
  return std::nullopt;
}

std::optional<std::size_t> Outline::number_of_serial(std::uint64_t serial) const {
  for (std::size_t number = 0; number < entries_.size(); ++number) {
    if (entries_[number].node && entries_[number].node->serial() == serial) return number;
  }
  return std::nullopt;
}

}  // namespace pararuby::graph
