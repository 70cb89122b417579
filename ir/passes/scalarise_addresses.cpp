#include "ir/passes/scalarise_addresses.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/analysis/affine.h"
#include "ir/builder.h"
#include "ir/effects.h"
#include "ir/opcodes.h"
#include "ir/passes/pipeline.h"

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

// Values keep their numbers. One with a stride also has a new value for its first lane, from which
// it is made again, in case anything wants its lanes. In each active lane it is that plus the
// lane's number times the stride, in arithmetic that wraps.
class StrideWriter : Appender {
 public:
  // `function` starts as a copy of the tree's.
  StrideWriter(v1::Function& function, const Tree& tree, const v1::Stage& stage, Strides strides)
      : Appender(function),
        tree_(tree),
        strides_(std::move(strides)),
        indices_(range_of_table_length(stage)),
        firsts_(tree.varying.size()) {
    strided_.first_index = stage.parameters_size();
    strided_.last_lane = stage.parameters_size() + 1;
  }

  [[nodiscard]] double saved() const { return saved_; }

  Strided write() {
    function_.clear_body();
    function_.add_arguments(v1::TYPE_INTEGER);
    lane_ = integer(v1::OPCODE_ARGUMENT, {});
    last_lane_ = parameter(strided_.last_lane, kMostStridedLanes - 1);
    for (const std::optional<Stride>& stride : strides_.of) {
      if (stride && !stride->is_zero() && !steps_.contains(*stride)) define_step(*stride);
    }
    copy(tree_.body, 1);
    return std::move(strided_);
  }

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

  void copy(const Scope& scope, double turns) {
    for (const Statement& statement : scope.statements) {
      const v1::Instruction& instruction = *statement.instruction;
      switch (statement.opcode()) {
        case v1::OPCODE_BLOCK:
        case v1::OPCODE_LOOP:
          copy_scope(statement, turns);
          break;
        case v1::OPCODE_IF:
          copy_if(statement, turns);
          break;
        case v1::OPCODE_BREAK:
          hand_over(instruction, *blocks_.at(statement.target));
          break;
        default:
          saved_ += turns * copy_plain(statement);
      }
    }
  }

  void copy_if(const Statement& statement, double turns) {
    const auto order = orders_.find(statement.instruction->operands(0));
    if (order != orders_.end() && statement.scopes[0].leaves_loop) {
      return copy_way_out(statement, *order->second, turns);
    }
    *function_.add_body() = *statement.instruction;
    copy(statement.scopes[statement.else_first ? 1 : 0], turns);
    add_instruction(function_, v1::OPCODE_ELSE);
    copy(statement.scopes[statement.else_first ? 0 : 1], turns);
    add_instruction(function_, v1::OPCODE_END);
  }

  // While neither the first lane nor the last would leave a loop, none between them would.
  void copy_way_out(const Statement& statement, const v1::Instruction& order, double turns) {
    const auto leaves = [&](Value a, Value b) {
      const Value holds = test(order.opcode(), {a, b});
      return statement.else_first ? test(v1::OPCODE_NOT, {holds}) : holds;
    };
    const Value a = order.operands(0);
    const Value b = order.operands(1);
    const Value at_ends =
        test(v1::OPCODE_OR, {leaves(first(a), first(b)), leaves(last(a), last(b))});
    add_instruction(function_, v1::OPCODE_IF, {}, {at_ends});
    add_instruction(function_, v1::OPCODE_IF, {}, {leaves(a, b)});
    copy(statement.scopes[0], turns);
    add_instruction(function_, v1::OPCODE_END);
    add_instruction(function_, v1::OPCODE_END);
    copy(statement.scopes[1], turns);
  }

  void copy_scope(const Statement& statement, double turns) {
    const v1::Instruction& opener = *statement.instruction;
    const Scope& body = statement.scopes[0];
    const bool is_loop = statement.opcode() == v1::OPCODE_LOOP;
    blocks_[body.label] = &opener;
    for (Value& result : *hand_over(opener, opener).mutable_results()) {
      if (!moves(result)) continue;
      function_.add_values(v1::TYPE_INTEGER);
      result = firsts_[result] = function_.values_size() - 1;
    }
    const auto spread_results = [&] {
      for (const Value result : opener.results()) {
        if (moves(result)) define(result, firsts_[result]);
      }
    };
    if (is_loop) spread_results();
    copy(body, is_loop ? turns * kLikelyTurns : turns);
    hand_over(*body.end, opener);
    if (!is_loop) spread_results();
  }

  // Copies an instruction whose operands become the results of a BLOCK or a LOOP.
  v1::Instruction& hand_over(const v1::Instruction& giver, const v1::Instruction& owner) {
    v1::Instruction& added = *function_.add_body() = giver;
    for (int i = 0; i < giver.operands_size(); ++i) {
      if (moves(owner.results(i))) added.set_operands(i, first(giver.operands(i)));
    }
    return added;
  }

  // Returns what that saves.
  double copy_plain(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    if (statement.is_constant) {
      rewrite(instruction.results(0), v1::OPCODE_CONSTANT, {}).set_immediate(statement.range.low);
      return 0;
    }
    if (opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_WINDOW_LOAD) return copy_load(statement);
    const bool has_stride = !instruction.results().empty() && strides_.of[instruction.results(0)];
    if (has_stride && opcode == v1::OPCODE_INDEX) {
      define(instruction.results(0), parameter(strided_.first_index, indices_.high));
    } else if (has_stride &&
               std::ranges::any_of(instruction.operands(), [&](Value a) { return moves(a); })) {
      define(instruction.results(0), first_lane_of(statement));
      if (is_in(opcode, Family::kDivision)) return kSavedOnDivision;
    } else {
      *function_.add_body() = instruction;
      if (is_order(instruction)) orders_[instruction.results(0)] = &instruction;
    }
    return 0;
  }

  // Whether it compares a value that has a stride with one that all lanes share.
  [[nodiscard]] bool is_order(const v1::Instruction& instruction) const {
    const v1::Opcode opcode = instruction.opcode();
    if (opcode != v1::OPCODE_LESS && opcode != v1::OPCODE_LESS_EQUAL) return false;
    const Value a = instruction.operands(0);
    const Value b = instruction.operands(1);
    return strides_.of[a] && strides_.of[b] && moves(a) != moves(b);
  }

  double copy_load(const Statement& statement) {
    v1::Instruction& load = *function_.add_body() = *statement.instruction;
    const Value index = load.operands(0);
    const std::optional<Stride>& stride = strides_.of[index];
    if (!stride || !tree_.varying[index]) return 0;
    if (!stride->is_zero()) {
      const Step& step = steps_.at(*stride);
      load.set_operands(0, first(index));
      for (const Value operand : {step.stride, step.span, lane_}) load.add_operands(operand);
    }
    if (statement.row) return 0;
    return stride->is_zero() || stride->is_one() ? kSavedOnLoad : kSavedOnLoadApart;
  }

  // With the tests that the other lanes follow it.
  Value first_lane_of(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const Value result = instruction.results(0);
    const Value a = instruction.operands(0);
    const Value b = instruction.operands(1);
    switch (opcode) {
      case v1::OPCODE_SELECT:
        return integer(opcode, {a, first(b), first(instruction.operands(2))});
      case v1::OPCODE_EQUAL:
      case v1::OPCODE_LESS:
      case v1::OPCODE_LESS_EQUAL:
        last(a);
        last(b);
        return test(opcode, {first(a), first(b)});
      case v1::OPCODE_AND:
      case v1::OPCODE_WRAP_INDEX: {
        const Value start = integer(opcode, {first(a), b});
        const Value end = integer(v1::OPCODE_WRAPPING_ADD, {start, step_of(a).span});
        give_up_if(opcode == v1::OPCODE_AND
                       ? test(v1::OPCODE_LESS_UNSIGNED, {b, end})
                       : test(v1::OPCODE_NOT, {test(v1::OPCODE_LESS_UNSIGNED, {end, b})}));
        return start;
      }
      case v1::OPCODE_DIVIDE:
      case v1::OPCODE_DIVIDE_UNSIGNED:
        if (const auto& length = strides_.row_lengths[result]) return row(*length);
        return divide(a, b).first;
      case v1::OPCODE_MODULO:
      case v1::OPCODE_MODULO_UNSIGNED:
        return divide(a, b).second;
      default:
        if (only_computes(statement, tree_)) {
          return integer(wrapping_form(opcode), {first(a), first(b)});
        }
        integer(opcode, {last(a), last(b)});
        return integer(opcode, {first(a), first(b)});
    }
  }

  Value row(std::int64_t length) {
    const std::int64_t next = strided_.last_lane + 1 + std::ssize(strided_.rows);
    return parameter(strided_.rows.try_emplace(length, next).first->second, indices_.high);
  }

  // The quotient of all active lanes, and the first lane's remainder. The stride is one.
  std::pair<Value, Value> divide(Value a, Value b) {
    give_up_if(test(v1::OPCODE_LESS, {first(a), constant(0)}));
    give_up_if(test(v1::OPCODE_LESS, {b, constant(1)}));
    last(a);
    const Value quotient = integer(v1::OPCODE_DIVIDE_UNSIGNED, {first(a), b});
    const Value remainder = integer(v1::OPCODE_MODULO_UNSIGNED, {first(a), b});
    const Value room = integer(v1::OPCODE_WRAPPING_SUBTRACT, {b, remainder});
    add_instruction(function_, v1::OPCODE_IF, {},
                    {test(v1::OPCODE_LESS_EQUAL, {room, last_lane_})});
    give_up_if(test(v1::OPCODE_LESS_EQUAL, {room, lane_}));
    add_instruction(function_, v1::OPCODE_END);
    return {quotient, remainder};
  }

  [[nodiscard]] bool moves(Value value) const {
    const std::optional<Stride>& stride = strides_.of[value];
    return stride && !stride->is_zero();
  }

  [[nodiscard]] const Step& step_of(Value value) const {
    return steps_.at(strides_.of[value].value_or(Stride{}));
  }

  [[nodiscard]] Value first(Value value) const { return moves(value) ? firsts_[value] : value; }

  // It faults if the lanes wrap, and otherwise they all lie between the two ends.
  Value last(Value value) {
    return moves(value) ? integer(v1::OPCODE_ADD, {firsts_[value], step_of(value).span}) : value;
  }

  void define(Value value, Value first_lane) {
    firsts_[value] = first_lane;
    if (moves(value)) {
      rewrite(value, v1::OPCODE_WRAPPING_ADD, {first_lane, step_of(value).lanes});
    } else {
      rewrite(value, v1::OPCODE_AND, {first_lane, first_lane});
    }
  }

  v1::Instruction& rewrite(Value value, v1::Opcode opcode, const std::vector<Value>& operands) {
    add_instruction(function_, opcode, {}, operands);
    v1::Instruction& added = *function_.mutable_body()->rbegin();
    added.add_results(value);
    return added;
  }

  // The mask changes nothing, and gives the range.
  Value parameter(std::int64_t number, std::int64_t mask) {
    return integer(v1::OPCODE_AND, {integer(v1::OPCODE_PARAMETER, {}, number), constant(mask)});
  }

  void give_up_if(Value condition) {
    add_instruction(function_, v1::OPCODE_CHECK, {}, {condition});
  }

  const Tree& tree_;
  Strides strides_;
  Interval indices_;
  Strided strided_;
  std::vector<Value> firsts_;  // by the original's value
  std::map<Stride, Step> steps_;
  std::unordered_map<Label, const v1::Instruction*> blocks_;
  std::unordered_map<Value, const v1::Instruction*> orders_;  // by their result
  Value lane_ = 0;
  Value last_lane_ = 0;
  double saved_ = 0;
};

// The analysis of uniformity may have given up on a very deep function.
bool has_uniform_starts(const Tree& tree) {
  bool holds = true;
  for_each_statement(tree.body, [&](const Statement& statement) {
    if (is_strided_load(statement) && tree.varying[statement.instruction->operands(0)]) {
      holds = false;
    }
  });
  return holds;
}

// Any fault only gives up, so it does no harm to meet it early. This comes before the analyses,
// since what they learn from a check holds only after it. Returns the positions that it moved.
std::set<int> move_row_work_first(Strided& strided) {
  std::vector<bool> is_per_row(strided.tree.function->values_size());
  std::set<int> moved;
  std::vector<Statement> before;
  std::vector<Statement> rest;
  for (Statement& statement : strided.tree.body.statements) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const bool is_fixed_source =
        opcode == v1::OPCODE_CONSTANT || opcode == v1::OPCODE_ARGUMENT ||
        opcode == v1::OPCODE_TABLE_LENGTH ||
        (opcode == v1::OPCODE_PARAMETER && instruction.immediate() != strided.first_index);
    const bool follows_operands = opcode == v1::OPCODE_CHECK || opcode == v1::OPCODE_WINDOW_LOAD ||
                                  opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_WRAP_INDEX ||
                                  is_operation(opcode);
    const bool stays =
        is_fixed_source ||
        (follows_operands &&
         std::ranges::all_of(instruction.operands(), [&](auto a) { return is_per_row[a]; }));
    for (const std::uint32_t result : instruction.results()) is_per_row[result] = stays;
    if (stays) moved.insert(statement.position);
    (stays ? before : rest).push_back(std::move(statement));
  }
  std::ranges::move(rest, std::back_inserter(before));
  strided.tree.body.statements = std::move(before);
  return moved;
}

}  // namespace

std::optional<Strided> scalarise_addresses(const Tree& tree, const v1::Stage& stage) {
  Strides strides = find_strides(tree);
  if (strides.of.empty()) return std::nullopt;
  const auto function = std::make_shared<v1::Function>(*tree.function);
  StrideWriter writer(*function, tree, stage, std::move(strides));
  Strided strided = writer.write();
  const double least = strided.rows.empty() ? kLeastShareSaved : kLeastShareSavedInRows;
  if (writer.saved() <= least * likely_cost(tree.body)) return std::nullopt;
  const std::array lanes{Interval{0, kMostStridedLanes - 1}};
  strided.tree = build_tree(*function);
  strided.tree.own_function = function;
  const std::set<int> moved = move_row_work_first(strided);
  strided.tree = analyse_for_cpu(std::move(strided.tree), stage, false, lanes);
  if (!has_uniform_starts(strided.tree)) return std::nullopt;
  strided.per_row = std::ranges::count_if(strided.tree.body.statements, [&](const Statement& each) {
    return moved.contains(each.position);
  });
  return strided;
}

}  // namespace pararuby::ir
