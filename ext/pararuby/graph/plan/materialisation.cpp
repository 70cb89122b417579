#include "ext/pararuby/graph/plan/materialisation.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ext/pararuby/cluster/data/worker_set.h"
#include "ir/opcodes.h"
#include "ir/stage.h"

namespace pararuby::graph {
namespace {

// Fusing more saves little memory traffic, and compiles for longer.
constexpr std::size_t kHeaviest = 32;
// Not worth asking a worker about.
constexpr double kTrivialBytes = 1 << 20;
// About what it costs to write an element to memory and read it back.
constexpr std::int64_t kMostRepeatedCost = 48;
// A larger fold has elements enough for any device even when it is fused with the next level.
constexpr double kLargestFoldBytes = 128 << 20;
// A fold is computed whole for the sake of this share of its elements.
constexpr double kLeastFoldDemand = 1.0 / 16;

bool does_work(const Recipe& recipe) {
  return recipe.block() != nullptr || std::holds_alternative<Gather>(recipe.operation) ||
         std::holds_alternative<Runs>(recipe.operation);
}

bool only_rearranges(const Recipe& recipe) {
  const auto& operation = recipe.operation;
  return std::holds_alternative<Zip>(operation) || std::holds_alternative<Member>(operation) ||
         std::holds_alternative<View>(operation) ||
         std::holds_alternative<Concatenation>(operation);
}

// The stencils beneath a node may have been computed since it was made.
bool holds_stencil(const NodePtr& root, const Buffers& buffers) {
  std::unordered_set<const Node*> seen;
  for (std::vector waiting{root}; !waiting.empty();) {
    const NodePtr node = std::move(waiting.back());
    waiting.pop_back();
    const std::shared_ptr<const Recipe> recipe = state_of(*node, buffers).recipe;
    if (!recipe || !recipe->may_hold_stencil || !seen.insert(node.get()).second) continue;
    if (std::holds_alternative<Stencil>(recipe->operation)) return true;
    waiting.insert(waiting.end(), recipe->operands.begin(), recipe->operands.end());
  }
  return false;
}

// Weighs a node once for each place at which it is read, since it is fused once for each. It stops
// as soon as the answer is known, so it takes bounded time and stack.
class Scales {
 public:
  bool is_heavy(const Node& node) {
    // Making a selection may fail or take for ever, so that is put off for longer. What it selects
    // from has been weighed by itself.
    if (is_symbolic(node.shape())) most_ = 2 * kHeaviest;
    weigh(node, kOwnPass);
    return weight_ > most_;
  }

 private:
  static constexpr std::size_t kOwnPass = 0;

  void weigh(const Node& node, std::size_t place) {
    const std::shared_ptr<const Recipe> recipe = node.recipe();
    const std::pair key{&node, place};
    if (!recipe || weight_ > most_ || std::ranges::find(weighed_, key) != weighed_.end()) return;
    weighed_.push_back(key);
    weight_ += recipe->own_weight();
    for (std::size_t i = 0; i < recipe->operands.size(); ++i) {
      if (is_symbolic(node.shape()) && !is_symbolic(recipe->operands[i]->shape())) continue;
      weigh(*recipe->operands[i], place_of(*recipe, i, place));
    }
    for (const NodePtr& captured : recipe->captured) weigh(*captured, kOwnPass);
  }

  // A stencil's stencil is computed once, however many paths lead to it.
  std::size_t place_of(const Recipe& recipe, std::size_t operand, std::size_t own) {
    const auto& operation = recipe.operation;
    if (std::holds_alternative<Barrier>(operation) || std::holds_alternative<Stencil>(operation)) {
      return kOwnPass;
    }
    const bool moves = std::holds_alternative<View>(operation) ||
                       std::holds_alternative<Gather>(operation) ||
                       std::holds_alternative<Runs>(operation);
    const bool has_parts = std::holds_alternative<Concatenation>(operation);
    return has_parts || (moves && operand == 0) ? ++places_ : own;
  }

  std::size_t most_ = kHeaviest;
  std::size_t weight_ = 0;
  std::size_t places_ = kOwnPass;
  SmallVector<std::pair<const Node*, std::size_t>, 2 * kHeaviest> weighed_;
};

// Takes the cost of one element off the budget, and says whether any is left.
bool can_afford(const Node& node, std::int64_t& budget) {
  const std::shared_ptr<const Recipe> recipe = node.recipe();
  if (!recipe || std::holds_alternative<Barrier>(recipe->operation)) return true;
  if (const auto* call = std::get_if<Call>(&recipe->operation)) {
    const v1::Function& function = call->kernel->function;
    if (has_opcode(function, v1::OPCODE_LOOP)) return false;
    for (const v1::Instruction& one : function.body()) budget -= ir::cost_of(one, function).cycles;
  } else if (does_work(*recipe)) {
    return false;
  }
  return --budget >= 0 &&
         std::all_of(recipe->operands.begin(), recipe->operands.end(),
                     [&](const NodePtr& operand) { return can_afford(*operand, budget); });
}

}  // namespace

bool is_heavy(const Node& node) {
  const std::shared_ptr<const Recipe> recipe = node.recipe();
  return recipe && recipe->most_weight > kHeaviest && Scales().is_heavy(node);
}

bool is_cheap_to_repeat(const Node& node, std::int64_t times) {
  std::int64_t budget = kMostRepeatedCost / std::max<std::int64_t>(times - 1, 1);
  return times <= 1 || can_afford(node, budget);
}

bool is_worth_keeping(const Node& node) {
  std::vector<std::shared_ptr<const Recipe>> waiting{node.recipe()};
  std::unordered_set<const Node*> seen;
  if (const auto& own = waiting.front(); own && std::holds_alternative<View>(own->operation)) {
    if (node.size() > own->operands.front()->size()) return false;
  }
  while (!waiting.empty()) {
    const std::shared_ptr<const Recipe> recipe = std::move(waiting.back());
    waiting.pop_back();
    if (!recipe) continue;
    if (does_work(*recipe)) return true;
    // It is kept in any case, so what lies beneath it does not count.
    if (std::holds_alternative<Barrier>(recipe->operation)) continue;
    for (const NodePtr& operand : recipe->operands) {
      if (seen.insert(operand.get()).second) waiting.push_back(operand->recipe());
    }
  }
  return false;
}

std::vector<NodePtr> overused(const Fusion& fusion, Usages& planned) {
  std::vector<NodePtr> nodes;
  for (const Fusion::Use& use : fusion.uses()) {
    Usage& usage = planned.try_emplace(use.node->serial(), use.node->usage()).first->second;
    usage.add(use.consumer, use.count, use.node->size());
    if (usage.total() > kOveruse * static_cast<double>(use.node->size()) &&
        is_worth_keeping(*use.node)) {
      nodes.push_back(use.node);
    }
  }
  return nodes;
}

std::vector<NodePtr> steps_read_by(const NodePtr& root, const Buffers& buffers) {
  using Read = std::pair<NodePtr, bool>;  // and whether it is a stencil that reads the node
  std::vector<NodePtr> steps;
  std::set<Read> seen;
  for (std::vector waiting{Read{root, false}}; !waiting.empty();) {
    const auto [node, is_read_around] = std::move(waiting.back());
    waiting.pop_back();
    const std::shared_ptr<const Recipe> recipe = node->recipe();
    if (!recipe || !recipe->may_hold_stencil || buffers.contains(node->serial()) ||
        !seen.emplace(node, is_read_around).second) {
      continue;
    }
    if (is_read_around && !only_rearranges(*recipe)) {
      if (holds_stencil(node, buffers)) steps.push_back(node);
      continue;
    }
    const bool reads_around = is_read_around || std::holds_alternative<Stencil>(recipe->operation);
    for (const NodePtr& operand : recipe->operands) waiting.emplace_back(operand, reads_around);
  }
  return steps;
}

std::vector<NodePtr> folds_to_keep(const Fusion& fusion, bool root_is_kept) {
  std::vector<NodePtr> folds;
  for (const Fusion::Use& use : fusion.uses()) {
    const std::shared_ptr<const Recipe> recipe = use.node->recipe();
    if (!recipe) continue;
    const Runs* runs = std::get_if<Runs>(&recipe->operation);
    // A fallback finishes a fold, and is smaller.
    const bool is_fold = runs != nullptr || std::holds_alternative<Fallback>(recipe->operation);
    if (((is_fold && !root_is_kept) || (runs != nullptr && runs->is_partial)) &&
        use.node->bytes() <= kLargestFoldBytes &&
        static_cast<double>(use.count) >=
            kLeastFoldDemand * static_cast<double>(use.node->size())) {
      folds.push_back(use.node);
    }
  }
  return folds;
}

cluster::Columns shared_columns(const Node& node) {
  const std::shared_ptr<const Recipe> recipe = node.recipe();
  const auto* parts = recipe ? std::get_if<Concatenation>(&recipe->operation) : nullptr;
  if (parts == nullptr || parts->start_of(parts->widths.size()) != node.size()) return {};
  std::vector<std::vector<cluster::Column::Slice>> slices(node.dtypes().size());
  for (const NodePtr& part : recipe->operands) {
    const std::shared_ptr<const Stored> stored = part->stored();
    // Each part is a chunk at least, and so a task in every later pass.
    if (!stored || stored->faults || part->bytes() < kTrivialBytes) return {};
    for (std::size_t column = 0; column < slices.size(); ++column) {
      slices[column].push_back({stored->columns[column], 0, part->size()});
    }
  }
  cluster::Columns columns;
  for (const v1::Dtype dtype : node.dtypes()) {
    columns.push_back(cluster::Column::of_slices(dtype, slices[columns.size()]));
  }
  return columns;
}

bool fits(const Node& node, double share, const cluster::Job& job) {
  if (node.bytes() <= kTrivialBytes) return true;
  const auto room_in = [&](const v1::Description& memory) {
    return share *
           (static_cast<double>(memory.memory_limit()) - static_cast<double>(memory.memory_used()));
  };
  const v1::Description recent = job.context.worker_set->memory(job.caller);
  if (node.bytes() <= room_in(recent)) return true;
  // Garbage may have been collected since.
  return node.bytes() <= share * static_cast<double>(recent.memory_limit()) &&
         node.bytes() <= room_in(job.context.worker_set->memory(job.caller, {}));
}

}  // namespace pararuby::graph
