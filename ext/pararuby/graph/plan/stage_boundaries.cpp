#include "ext/pararuby/graph/plan/stage_boundaries.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

namespace pararuby::graph {
namespace {

// A larger fold has elements enough for any device even when it is fused with the next level.
constexpr double kLargestFoldBytes = 128 << 20;
// A fold is computed whole for the sake of this share of its elements.
constexpr double kLeastFoldDemand = 1.0 / 16;

bool only_rearranges(const Recipe& recipe) {
  const auto& operation = recipe.operation;
  return std::holds_alternative<Zip>(operation) || std::holds_alternative<Member>(operation) ||
         std::holds_alternative<View>(operation) ||
         std::holds_alternative<Concatenation>(operation);
}

// The pending stencils beneath a root, and the nodes on the way to them.
class StencilGraph {
 public:
  struct Entry {
    NodePtr node;
    std::shared_ptr<const Recipe> recipe;
    bool is_step = false;
    bool is_latest = false;  // the root's pass comes to it
  };

  explicit StencilGraph(const NodePtr& root) {
    for (std::vector waiting{root}; !waiting.empty();) {
      const NodePtr node = std::move(waiting.back());
      waiting.pop_back();
      const std::shared_ptr<const Recipe> recipe = node->state().recipe;
      if (recipe && recipe->may_hold_stencil &&
          entries_.emplace(node->serial(), Entry{node, recipe}).second) {
        waiting.insert(waiting.end(), recipe->operands.begin(), recipe->operands.end());
      }
    }
    drop_stale();
    mark();
  }

  // By serial number, so sources come first.
  [[nodiscard]] const std::map<std::uint64_t, Entry>& entries() const { return entries_; }

 private:
  // A node's stencils may have been computed since it was made.
  void drop_stale() {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const Recipe& recipe = *entry->second.recipe;
      const bool stays =
          std::holds_alternative<Stencil>(recipe.operation) ||
          std::any_of(recipe.operands.begin(), recipe.operands.end(),
                      [&](const NodePtr& operand) { return entries_.contains(operand->serial()); });
      entry = stays ? std::next(entry) : entries_.erase(entry);
    }
  }

  void mark() {
    std::unordered_set<const Node*> read_around;
    for (auto position = entries_.rbegin(); position != entries_.rend(); ++position) {
      Entry& entry = position->second;
      const bool is_read_around = read_around.contains(entry.node.get());
      entry.is_step = is_read_around && !only_rearranges(*entry.recipe);
      entry.is_latest = entry.is_latest || position == entries_.rbegin();
      for (const NodePtr& operand : entry.recipe->operands) {
        const auto found = entries_.find(operand->serial());
        if (found == entries_.end()) continue;
        if (entry.is_latest && !entry.is_step) found->second.is_latest = true;
        if (std::holds_alternative<Stencil>(entry.recipe->operation) ||
            (is_read_around && !entry.is_step)) {
          read_around.insert(operand.get());
        }
      }
    }
  }

  std::map<std::uint64_t, Entry> entries_;
};

}  // namespace

std::vector<NodePtr> latest_steps(const NodePtr& root) {
  const StencilGraph graph(root);
  std::vector<NodePtr> steps;
  for (const auto& [serial, entry] : graph.entries()) {
    if (entry.is_step && entry.is_latest) steps.push_back(entry.node);
  }
  return steps;
}

StepCopies copy_steps(const NodePtr& root) {
  const StencilGraph graph(root);
  StepCopies all{{}, root};
  std::map<const Node*, NodePtr> copies;
  std::unordered_set<const Node*> read;
  for (const auto& [serial, entry] : graph.entries()) {
    Recipe recipe = *entry.recipe;
    for (NodePtr& operand : recipe.operands) {
      const auto copy = copies.find(operand.get());
      if (copy == copies.end()) continue;
      all.is_chain = read.insert(operand.get()).second && all.is_chain;
      operand = copy->second;
    }
    all.root = copies[entry.node.get()] = std::make_shared<Node>(
        entry.node->type(), entry.node->shape(),
        Node::State{std::make_shared<const Recipe>(std::move(recipe)), nullptr});
    if (entry.is_step) all.steps.push_back({all.root, entry.is_latest ? entry.node : nullptr});
  }
  return all;
}

std::vector<NodePtr> folds_to_keep(const Fusion& fusion, bool root_is_kept) {
  std::vector<NodePtr> folds;
  for (const Fusion::Use& use : fusion.uses()) {
    const std::shared_ptr<const Recipe> recipe = use.node->state().recipe;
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

}  // namespace pararuby::graph
