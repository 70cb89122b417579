#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/analysis/affine.h"
#include "ir/effects.h"
#include "ir/passes/passes.h"
#include "ir/stage.h"

namespace pararuby::ir {
namespace {

// In the units of Scope::cost.
constexpr double kSavedOnLoad = 6;
constexpr double kSavedOnLoadApart = 3;
constexpr double kSavedOnDivision = 10;
constexpr double kLikelyTurns = 8;
// The compiler has the function twice, and in rows some elements are computed twice.
constexpr double kLeastShareSaved = 0.125;
constexpr double kLeastShareSavedInRows = 0.2;

double likely_cost(const Scope& scope) {
  auto cost = static_cast<double>(scope.cost);
  for (const Statement& statement : scope.statements) {
    const double turns = statement.opcode() == v1::OPCODE_LOOP ? kLikelyTurns : 1;
    for (const Scope& inner : statement.scopes) {
      cost += turns * likely_cost(inner) - static_cast<double>(inner.cost);
    }
  }
  return cost;
}

// A value with a stride gets a scalar for its first lane, and is made again from that in case
// anything wants its lanes. In each active lane it is that scalar plus the lane's number times the
// stride, in arithmetic that wraps.
class AddressScalariser final : public Rewriter {
 public:
  AddressScalariser(const Tree& tree, Strides strides)
      : Rewriter(tree), strides_(std::move(strides)), firsts_(tree.varying.size()) {
    for (const std::optional<Stride>& stride : strides_.of) {
      if (stride && !stride->is_zero() && !steps_.contains(*stride)) define_step(*stride);
    }
  }

  [[nodiscard]] double saved() const { return saved_; }

 private:
  struct Step {
    Value stride;
    Value span;   // from the first lane to the last
    Value lanes;  // from the first lane to each
  };

  void define_step(const Stride& stride) {
    Value step = constant(stride.factor);
    for (const std::int64_t number : stride.parameters) {
      step = integer(v1::OPCODE_MULTIPLY, {step, integer(v1::OPCODE_PARAMETER, {}, number)});
    }
    steps_[stride] = stride.is_one() ? Step{step, last_lane_, lane_}
                                     : Step{step, integer(v1::OPCODE_MULTIPLY, {step, last_lane_}),
                                            integer(v1::OPCODE_WRAPPING_MULTIPLY, {lane_, step})};
  }

  bool rewrite(const Scope& scope) override {
    const double outer = turns_;
    if (scope.opener == v1::OPCODE_LOOP) turns_ *= kLikelyTurns;
    const bool goes_on = Rewriter::rewrite(scope);
    turns_ = outer;
    return goes_on;
  }

  Value hand_over(Value result, Value operand) override {
    return moves(result) ? first(operand) : now(operand);
  }

  void receive(Value result, Value value) override {
    firsts_[result] = value;
    rename(result, moves(result) ? integer(v1::OPCODE_WRAPPING_ADD, {value, step_of(result).lanes})
                                 : value);
  }

  bool rewrite(const Statement& statement) override {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    if (opcode == v1::OPCODE_IF && statement.scopes[0].leaves_loop) {
      const auto order = orders_.find(instruction.operands(0));
      if (order != orders_.end()) return write_way_out(statement, *order->second);
    }
    if (statement.is_constant || !statement.scopes.empty() || instruction.results().empty()) {
      return copy(statement);
    }
    const Value result = instruction.results(0);
    if (opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_WINDOW_LOAD) {
      saved_ += turns_ * write_load(statement);
    } else if (strides_.of[result] && opcode == v1::OPCODE_INDEX) {
      receive(result, integer(v1::OPCODE_FIRST_INDEX, {}));
    } else if (strides_.of[result] &&
               std::ranges::any_of(instruction.operands(), [&](Value a) { return moves(a); })) {
      receive(result, first_lane_of(statement));
      if (is_in(opcode, Family::kDivision)) saved_ += turns_ * kSavedOnDivision;
    } else {
      copy(statement);
      if (is_order(instruction)) orders_[result] = &instruction;
    }
    return true;
  }

  // Whether it compares a value that has a stride with one that all lanes share.
  [[nodiscard]] bool is_order(const v1::Instruction& instruction) const {
    const v1::Opcode opcode = instruction.opcode();
    if (opcode != v1::OPCODE_LESS && opcode != v1::OPCODE_LESS_EQUAL) return false;
    const Value a = instruction.operands(0);
    const Value b = instruction.operands(1);
    return strides_.of[a] && strides_.of[b] && moves(a) != moves(b);
  }

  // While neither the first lane nor the last would leave a loop, none between them would.
  bool write_way_out(const Statement& statement, const v1::Instruction& order) {
    const auto leaves = [&](Value a, Value b) {
      const Value holds = test(order.opcode(), {a, b});
      return statement.else_first ? test(v1::OPCODE_NOT, {holds}) : holds;
    };
    const Value a = order.operands(0);
    const Value b = order.operands(1);
    add(v1::OPCODE_IF,
        {test(v1::OPCODE_OR, {leaves(first(a), first(b)), leaves(last(a), last(b))})});
    add(v1::OPCODE_IF, {leaves(now(a), now(b))});
    rewrite(statement.scopes[0]);
    add(v1::OPCODE_END);
    add(v1::OPCODE_END);
    return rewrite(statement.scopes[1]);
  }

  // Returns what that saves.
  double write_load(const Statement& statement) {
    v1::Instruction& load = clone(*statement.instruction);
    const Value index = statement.instruction->operands(0);
    const std::optional<Stride>& stride = strides_.of[index];
    if (!stride || !tree_.varying[index]) return 0;
    if (!stride->is_zero()) {
      load.set_opcode(statement.opcode() == v1::OPCODE_LOAD ? v1::OPCODE_STRIDED_LOAD
                                                            : v1::OPCODE_STRIDED_WINDOW_LOAD);
      load.set_operands(0, first(index));
      load.add_operands(step_of(index).stride);
      load.add_operands(step_of(index).span);
    }
    if (statement.row) return 0;
    return stride->is_zero() || stride->is_one() ? kSavedOnLoad : kSavedOnLoadApart;
  }

  // With the tests that the other lanes follow it.
  Value first_lane_of(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const Value a = instruction.operands(0);
    const Value b = instruction.operands(1);
    switch (opcode) {
      case v1::OPCODE_SELECT:
        return integer(opcode, {now(a), first(b), first(instruction.operands(2))});
      case v1::OPCODE_EQUAL:
      case v1::OPCODE_LESS:
      case v1::OPCODE_LESS_EQUAL:
        last(a);
        last(b);
        return test(opcode, {first(a), first(b)});
      case v1::OPCODE_AND:
      case v1::OPCODE_WRAP_INDEX: {
        const Value start = integer(opcode, {first(a), now(b)});
        const Value end = integer(v1::OPCODE_WRAPPING_ADD, {start, step_of(a).span});
        give_up_if(opcode == v1::OPCODE_AND
                       ? test(v1::OPCODE_LESS_UNSIGNED, {now(b), end})
                       : test(v1::OPCODE_NOT, {test(v1::OPCODE_LESS_UNSIGNED, {end, now(b)})}));
        return start;
      }
      case v1::OPCODE_DIVIDE:
      case v1::OPCODE_DIVIDE_UNSIGNED:
        if (const auto& length = strides_.row_lengths[instruction.results(0)]) {
          return integer(v1::OPCODE_ROW, {}, *length);
        }
        return divide(a, now(b)).first;
      case v1::OPCODE_MODULO:
      case v1::OPCODE_MODULO_UNSIGNED:
        return divide(a, now(b)).second;
      default:
        if (only_computes(statement, tree_)) {
          return integer(wrapping_form(opcode), {first(a), first(b)});
        }
        integer(opcode, {last(a), last(b)});
        return integer(opcode, {first(a), first(b)});
    }
  }

  // The quotient of all active lanes, and the first lane's remainder. The stride is one.
  std::pair<Value, Value> divide(Value old, Value divisor) {
    give_up_if(test(v1::OPCODE_LESS, {first(old), constant(0)}));
    give_up_if(test(v1::OPCODE_LESS, {divisor, constant(1)}));
    last(old);
    const Value quotient = integer(v1::OPCODE_DIVIDE_UNSIGNED, {first(old), divisor});
    const Value remainder = integer(v1::OPCODE_MODULO_UNSIGNED, {first(old), divisor});
    const Value room = integer(v1::OPCODE_WRAPPING_SUBTRACT, {divisor, remainder});
    add(v1::OPCODE_IF, {test(v1::OPCODE_LESS_EQUAL, {room, last_lane_})});
    give_up_if(test(v1::OPCODE_LESS_EQUAL, {room, lane_}));
    add(v1::OPCODE_END);
    return {quotient, remainder};
  }

  // These four take an old value.

  [[nodiscard]] bool moves(Value old) const {
    const std::optional<Stride>& stride = strides_.of[old];
    return stride && !stride->is_zero();
  }

  [[nodiscard]] const Step& step_of(Value old) const {
    return steps_.at(strides_.of[old].value_or(Stride{}));
  }

  [[nodiscard]] Value first(Value old) const { return moves(old) ? firsts_[old] : now(old); }

  // It faults if the lanes wrap, and otherwise they all lie between the two ends.
  Value last(Value old) {
    return moves(old) ? integer(v1::OPCODE_ADD, {firsts_[old], step_of(old).span}) : now(old);
  }

  Strides strides_;
  Values firsts_;  // by the old value
  std::map<Stride, Step> steps_;
  std::unordered_map<Value, const v1::Instruction*> orders_;  // by their old result
  Value lane_ = integer(v1::OPCODE_LANE, {});
  Value last_lane_ = integer(v1::OPCODE_LAST_LANE, {});
  double turns_ = 1;
  double saved_ = 0;
};

}  // namespace

Rewritten scalarise_addresses(const Tree& tree) {
  Strides strides = find_strides(tree);
  if (strides.of.empty()) return std::nullopt;
  AddressScalariser scalariser(tree, std::move(strides));
  v1::Function function = scalariser.run();
  const double least =
      has_opcode(function, v1::OPCODE_ROW) ? kLeastShareSavedInRows : kLeastShareSaved;
  return scalariser.saved() > least * likely_cost(tree.body) ? std::move(function) : Rewritten();
}

bool has_uniform_strides(const Tree& tree) {
  return !any_statement(tree.body, [&](const Statement& statement) {
    return is_strided_load(statement.opcode()) && tree.varying[statement.instruction->operands(0)];
  });
}

}  // namespace pararuby::ir
