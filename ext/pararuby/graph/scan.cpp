#include <algorithm>
#include <optional>
#include <utility>

#include "ext/pararuby/graph/in_order.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/primitives.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

// The last column of each operand says whether a segment starts within it. If one starts in the
// right operand, the block is not called, so it cannot fail on values from two segments.
Values combine_in_segments(Fusion& fusion, const Combination& combination, Values left,
                           Values right) {
  FunctionKey& function = fusion.combine();
  const Value restarts = right.back();
  const Value has_head = function.test(v1::OPCODE_OR, {left.back(), restarts});
  left.pop_back();
  right.pop_back();

  Values results = function.branch(
      restarts, [&] { return right; },
      [&] { return combination.combine(fusion, function, left, right); });
  results.push_back(has_head);
  return results;
}

// A running sum is wider than the dtype that it is stored in, so only an element that itself does
// not fit is an error.
Value narrow_sum(Fusion& fusion, const Values& words, v1::Dtype dtype, std::uint32_t blame) {
  FunctionKey& finish = fusion.finish();
  if (dtype == v1::DTYPE_FLOAT32)
    return finish.compute(v1::OPCODE_CONVERT, v1::TYPE_FLOAT32, words);
  if (words.size() == 2) {
    fusion.check(finish, overflows(finish, words, dtype), v1::FAULT_KIND_OVERFLOW, blame);
  }
  return words[0];
}

// Finishes the fusion of `root` as a scan's tree. The root's last column has the heads, if any.
void scan_with(Fusion& fusion, const Node& root, bool has_heads, const Reduction& reduction,
               const std::function<Values(Values)>& finish, std::vector<v1::Dtype> outputs) {
  std::vector<v1::Dtype> dtypes = root.dtypes();
  if (has_heads) dtypes.pop_back();
  const Combination combination(reduction, dtypes, root.size());

  Values leaves = combination.leaves(fusion.element(), fusion.values());
  const std::size_t width = leaves.size();
  if (has_heads) leaves.push_back(fusion.values().back());
  const Values left = take_arguments(fusion, fusion.combine(), leaves, 0);
  const Values right = take_arguments(fusion, fusion.combine(), leaves, leaves.size());
  Values combined = has_heads ? combine_in_segments(fusion, combination, left, right)
                              : combination.combine(fusion, fusion.combine(), left, right);

  Values prefix = take_arguments(fusion, fusion.finish(), leaves, 0);
  prefix.resize(width);
  Values finished = finish(std::move(prefix));
  fusion.scan(std::move(leaves), std::move(combined), !has_heads && combination.is_any_order(),
              std::move(finished), std::move(outputs));
}

class Cumsum final : public Primitive {
 public:
  Cumsum(bool has_heads, std::uint32_t blame) : has_heads_(has_heads), blame_(blame) {}

  [[nodiscard]] std::string name() const override { return "cumsum"; }
  [[nodiscard]] bool makes_ranges() const override { return true; }

  [[nodiscard]] FirstPass first_pass(const Node& node, const Recipe& recipe) const override {
    const auto sink = [&](Fusion& fusion) {
      const auto finish = [&](const Values& words) {
        return Values{narrow_sum(fusion, words, node.dtypes().front(), blame_)};
      };
      scan_with(fusion, *recipe.operands.front(), has_heads_, {}, finish, node.dtypes());
    };
    return {recipe.operands.front(), sink};
  }

  [[nodiscard]] cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange indices,
                                      const cluster::Job& job) const override {
    const FirstPass pass = first_pass(node, recipe);
    return run_pass(pass.root, indices, pass.sink, job).columns;
  }

 private:
  bool has_heads_;
  std::uint32_t blame_;
};

// Its operand is for the tree if it has one, and otherwise for going in order.
class Scan final : public Primitive {
 public:
  explicit Scan(BlockScan& ways)
      : has_heads_(ways.heads != nullptr),
        restarts_(std::move(ways.restarts)),
        finish_(std::move(ways.finish)) {
    if (ways.leaves) combine_ = *ways.combine.block();
    if (ways.with_heads) step_ = *ways.step.block();
    if (ways.leaves) fallback_ = ways.with_heads;
  }

  [[nodiscard]] std::string name() const override {
    return combine_ ? "scan, regrouped," : "scan, in order,";
  }
  [[nodiscard]] bool makes_ranges() const override { return true; }

  [[nodiscard]] FirstPass first_pass(const Node& /*node*/, const Recipe& recipe) const override {
    if (combine_) return {recipe.operands.front(), tree(recipe, finish_.has_value())};
    return {recipe.operands.front(), [&](Fusion& fusion) {
              fold_with(fusion, InOrder::Layout::kWithHeads, bound(step_, recipe), any_state(),
                        v1::Stage::Fold::KEEPS_EACH);
            }};
  }

  [[nodiscard]] cluster::Columns make(const Node& /*node*/, const Recipe& recipe,
                                      IndexRange indices, const cluster::Job& job) const override {
    const auto regrouped = [&](IndexRange part, bool finishes) {
      return run_pass(recipe.operands.front(), part, tree(recipe, finishes), job).columns;
    };
    std::int64_t sound = 0;  // the elements that the tree gives
    try {
      if (combine_) return regrouped(indices, finish_.has_value());
    } catch (const Fault& fault) {
      if (!step_) throw;
      sound = fault.position;
    }

    InOrder rest(fallback_ ? fallback_ : recipe.operands.front(), InOrder::Layout::kWithHeads,
                 *bound(step_, recipe),
                 sound > 0 ? regrouped({sound - 1, sound}, false) : any_state(), restarts_, job);
    const Recipe* finish = finish_ ? &*finish_ : nullptr;
    if (sound < indices.begin) rest.reduce({sound, indices.begin});
    if (sound <= indices.begin) return rest.scan(indices, finish);
    const cluster::Columns later = rest.scan({sound, indices.end}, finish);
    return joined({regrouped({indices.begin, sound}, finish != nullptr), later});
  }

 private:
  static std::shared_ptr<const Recipe> bound(const std::optional<Call>& call,
                                             const Recipe& recipe) {
    return std::make_shared<const Recipe>(Recipe{call.value_or(Call{}), {}, recipe.captured});
  }

  [[nodiscard]] Sink tree(const Recipe& recipe, bool finishes) const {
    return [this, &recipe, finishes](Fusion& fusion) {
      const Reduction reduction{Reduction::Kind::kBlock, bound(combine_, recipe)};
      const auto last = finishes && finish_ ? std::make_shared<const Recipe>(*finish_) : nullptr;
      const auto finish = [&](const Values& state) {
        return last ? fusion.call_combiner(fusion.finish(), last, state) : state;
      };
      scan_with(fusion, *recipe.operands.front(), has_heads_, reduction, finish,
                (last ? last : reduction.combiner)->block()->kernel->result.columns());
    };
  }

  // For before the first element, which is a head.
  [[nodiscard]] cluster::Columns any_state() const {
    const frontend::ElementType type = step_.value_or(Call{}).kernel->result;
    std::vector<Bytes> columns;
    for (const v1::Dtype dtype : type.columns()) {
      std::ranges::fill(columns.emplace_back(allocate_bytes(entry_size(dtype))).span(),
                        std::byte{});
    }
    return from_bytes(type, {1}, std::move(columns))->stored()->columns;
  }

  bool has_heads_;
  std::vector<std::int64_t> restarts_;
  std::optional<Recipe> finish_;
  std::optional<Call> combine_;
  std::optional<Call> step_;
  NodePtr fallback_;  // made of what the operand is, so it does not count toward the graph's weight
};

frontend::ElementType type_of_sums(const frontend::ElementType& type) {
  require(!type.is_tuple(), "tuples have no sum");
  const bool stays = holds_floats(type.dtype) || type.dtype == v1::DTYPE_UINT64;
  return {stays ? type.dtype : v1::DTYPE_INT64};
}

}  // namespace

NodePtr cumsum(const NodePtr& values, const NodePtr& heads, std::uint32_t blame) {
  return pending(type_of_sums(values->type()), values->shape(),
                 {Barrier{std::make_shared<Cumsum>(heads != nullptr, blame)},
                  {heads ? zip(values->shape(), {values, heads}) : values}});
}

NodePtr scan(BlockScan ways) {
  const Recipe& block = ways.with_heads ? ways.step : ways.combine;
  frontend::ElementType type = ways.finish.value_or(block).block()->kernel->result;
  Recipe recipe{Barrier{std::make_shared<Scan>(ways)}, {}, block.captured};
  NodePtr root = ways.leaves ? ways.leaves : ways.with_heads;
  if (ways.leaves && ways.heads) root = zip(root->shape(), {root, ways.heads});
  recipe.operands = {root};
  return pending(std::move(type), root->shape(), std::move(recipe));
}

}  // namespace pararuby::graph
