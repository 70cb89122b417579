#include "ext/pararuby/graph/selection.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/primitive.h"

namespace pararuby::graph {
namespace {

using cluster::Column;
using cluster::Job;

// A search for a few elements goes in ranges that grow from the first size to the second.
constexpr std::int64_t kShortestSearch = std::int64_t{1} << 10;
constexpr std::int64_t kLongestSearch = std::int64_t{1} << 28;

// A selection is made once passes have gone over its source more often than this.
constexpr double kMostPasses = 2;

// No place in a program has this number.
constexpr std::uint32_t kFoundSite = std::numeric_limits<std::uint32_t>::max();

cluster::Columns compact(const NodePtr& pairs, IndexRange indices, const Job& job) {
  if (indices.empty()) return nothing_of(pairs->type().members.at(1)).columns;
  return run_pass(pairs, indices, &Fusion::select, job).columns;
}

// Rewrites nodes of symbolic length as pairs. Each gives null if its length is known, as another
// thread may bring about at any time.
class Pairing {
 public:
  std::vector<NodePtr> selections;  // that it has met, each after those that it selects from

  NodePtr of_node(const NodePtr& node) {
    const std::shared_ptr<const Recipe> recipe = node->recipe();
    if (!is_symbolic(node->shape())) return nullptr;
    NodePtr& pairs = paired_[node.get()];
    if (pairs) return pairs;
    const bool is_selection = std::holds_alternative<Barrier>(recipe->operation);
    pairs = is_selection ? of_selection(*recipe) : of_elementwise(*node, *recipe);
    if (is_selection) selections.push_back(node);
    return pairs;
  }

  // Never null. The mask of a selection from another is already false where that keeps nothing.
  NodePtr of_selection(const Recipe& recipe) {
    const NodePtr kept = of_node(recipe.operands[0]);
    const NodePtr values = of_node(recipe.operands[1]);
    if (kept && values) return pair(member(kept, 1), member(values, 1));
    return pair(recipe.operands[0], recipe.operands[1]);
  }

 private:
  NodePtr of_elementwise(const Node& node, Recipe recipe) {
    NodePtr kept;
    for (NodePtr& operand : recipe.operands) {
      const NodePtr pairs = of_node(operand);
      if (!pairs) return nullptr;
      if (!kept) kept = member(pairs, 0);
      operand = member(pairs, 1);
    }
    return pair(kept, pending(node.type(), kept->shape(), std::move(recipe)));
  }

  static NodePtr pair(const NodePtr& kept, const NodePtr& values) {
    return zip(kept->shape(), {kept, where(kept, values)});
  }

  std::map<const Node*, NodePtr> paired_;
};

// It is made as a barrier only if the length came from an array that was made from it.
class Select final : public Primitive {
 public:
  [[nodiscard]] std::string name() const override { return "select"; }

  [[nodiscard]] FirstPass first_pass(const Node& /*node*/, const Recipe& recipe) const override {
    return {Pairing().of_selection(recipe), &Fusion::select};
  }

  [[nodiscard]] cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange /*whole*/,
                                      const Job& job) const override {
    const NodePtr pairs = first_pass(node, recipe).root;
    return compact(pairs, {0, pairs->size()}, job);
  }
};

// The length comes first, so that a stored node always has one.
void adopt(Node& node, Stored stored) {
  node.extent()->resolve(stored.columns.front()->size());
  node.store(std::move(stored));
}

// Only a fault of the mask is raised. Those of the values wait until their elements are needed.
void resolve_stepwise(const NodePtr& node, const Job& job) {
  const Node::State state = node->state();
  if (!is_symbolic(node->shape())) return;
  const Operands& operands = state.recipe->operands;
  for (const NodePtr& operand : operands) resolve_stepwise(operand, job);
  if (primitive_of(state) == nullptr) return;

  const std::int64_t size = operands[0]->size();
  const NodePtr pairs = zip({size}, {operands[0], sequence(size, {})});
  cluster::Columns found = compact(pairs, {0, size}, job);
  const Shape shape{found.front()->size()};
  const NodePtr positions = from_columns({v1::DTYPE_INT64}, shape, std::move(found));
  const NodePtr picked =
      gather(operands[1], shape, 0, std::array{std::int64_t{0}}, {{positions, {size, 1}}}, 0);
  keep(picked, job);
  adopt(*node, *picked->stored());
}

// Finding is a fault, so every device stops just as it does for an error.
void stop_at_true(Fusion& fusion) {
  const Values& leaves = fusion.values();
  fusion.check(fusion.element(), leaves.front(), v1::FAULT_KIND_RAISED, kFoundSite);
  Values left = take_arguments(fusion, fusion.combine(), leaves, 0);
  take_arguments(fusion, fusion.combine(), leaves, 1);
  fusion.reduce(leaves, std::move(left), true);
}

}  // namespace

NodePtr select(const NodePtr& kept, const NodePtr& values) {
  return pending(values->type(), {kSymbolicLength},
                 {Barrier{std::make_shared<Select>()}, {kept, values}});
}

NodePtr pairs_of(const NodePtr& node) { return Pairing().of_node(node); }

NodePtr note_pass(const NodePtr& node, bool is_whole) {
  Pairing pairing;
  const NodePtr pairs = pairing.of_node(node);
  if (!pairs || pairs->size() == 0) return nullptr;
  const double part =
      is_whole ? 1 : std::min(kShortestSearch / static_cast<double>(pairs->size()), 1.0);
  NodePtr reused;
  for (const NodePtr& selection : pairing.selections) {
    const double before = selection->extent()->passes.fetch_add(part);
    if (before <= kMostPasses && before + part > kMostPasses) reused = selection;
  }
  return reused;
}

void resolve_if_it_fits(const NodePtr& node, const Job& job) {
  try {
    const NodePtr pairs = pairs_of(node);
    if (pairs && fits(*pairs, kReusedShare, job)) resolve(node, job);
  } catch (const Fault&) {
    return;  // it is raised when it is needed
  }
}

void resolve(const NodePtr& node, const Job& job) {
  if (const NodePtr pairs = pairs_of(node)) {
    try {
      adopt(*node, {compact(pairs, {0, pairs->size()}, job)});
    } catch (const Fault&) {
      resolve_stepwise(node, job);
    }
  }
  if (node->size() == 0) node->store(nothing_of(node->type()));
}

Leading leading(const NodePtr& pairs, std::int64_t enough, const Job& job) {
  const frontend::ElementType& type = pairs->type().members.at(1);
  std::vector<std::vector<Column::Slice>> slices(pairs->dtypes().size() - 1);
  std::int64_t searched = 0;
  std::int64_t found = 0;
  const auto go_on_to = [&](std::int64_t end) {
    const cluster::Columns columns = compact(pairs, {searched, end}, job);
    const std::int64_t count = columns.front()->size();
    for (std::size_t i = 0; i < columns.size() && count > 0; ++i) {
      slices[i].push_back({columns[i], 0, count});
    }
    found += count;
    searched = end;
  };

  bool has_failed = false;
  try {
    std::int64_t step = std::clamp(enough, kShortestSearch, kLongestSearch);
    for (; found < enough && searched < pairs->size(); step = std::min(4 * step, kLongestSearch)) {
      go_on_to(searched + std::min(step, pairs->size() - searched));
    }
  } catch (const Fault& fault) {
    go_on_to(fault.position);
    has_failed = true;
  }
  cluster::Columns columns;
  for (const v1::Dtype dtype : type.columns()) {
    columns.push_back(Column::of_slices(dtype, slices[columns.size()]));
  }
  return {from_columns(type, {found}, std::move(columns)), has_failed};
}

std::optional<std::int64_t> find(const NodePtr& bools, const Job& job) {
  if (bools->size() == 0) return std::nullopt;
  try {
    run_pass(bools, {0, bools->size()}, stop_at_true, job);
  } catch (const Fault& fault) {
    if (fault.site != kFoundSite) throw;
    return fault.position;
  }
  return std::nullopt;
}

}  // namespace pararuby::graph
