#include "ir/passes/if_conversion.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/opcodes.h"
#include "ir/tree.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

// Computing an arm that is not taken must cost less than the wrong guesses that it saves.
constexpr int kMostOperationsConverted = 48;

bool is_quick(const v1::Instruction& instruction) {
  switch (instruction.opcode()) {
    case v1::OPCODE_LOOP:
    case v1::OPCODE_DIVIDE:
    case v1::OPCODE_MODULO:
    case v1::OPCODE_DIVIDE_UNSIGNED:
    case v1::OPCODE_MODULO_UNSIGNED:
    case v1::OPCODE_MULTIPLY_MODULO:
    case v1::OPCODE_MULTIPLY_MODULO_UNSIGNED:
    case v1::OPCODE_SQUARE_ROOT:
    case v1::OPCODE_MATH:
      return false;
    default:
      return !is_in(instruction.opcode(), Family::kIndex, Family::kMemory);
  }
}

class IfConverter : private Appender {
 public:
  IfConverter(const v1::Function& step, v1::Function& converted) : Appender(converted) {
    converted = step;
    converted.clear_body();
    always_ = add_constant(converted, v1::TYPE_BOOL, 1);
    write(build_tree(step).body, always_);
  }

 private:
  struct Exit {
    Value when;
    std::vector<Value> results;
  };

  // Whether the end is reached, given whether the start is. Nothing, if it never is.
  std::optional<Value> write(const Scope& scope, Value start) {
    std::optional<Value> reach = start;
    for (const Statement& statement : scope.statements) {
      if (reach) reach = write(statement, *reach);
    }
    return reach;
  }

  std::optional<Value> write(const Statement& statement, Value reach) {
    v1::Instruction instruction = *statement.instruction;
    for (Value& operand : *instruction.mutable_operands()) operand = renamed(operand);
    switch (instruction.opcode()) {
      case v1::OPCODE_IF:
        return write_branch(statement, instruction.operands(0), reach);
      case v1::OPCODE_BLOCK:
        return write_block(statement, reach);
      case v1::OPCODE_BREAK:
        exits_[statement.target].push_back(
            {reach, {instruction.operands().begin(), instruction.operands().end()}});
        return std::nullopt;
      case v1::OPCODE_FAIL:
        add_instruction(function_, v1::OPCODE_CHECK, {}, {reach}, instruction.immediate());
        return std::nullopt;
      case v1::OPCODE_CHECK:
        instruction.set_operands(0, both(reach, instruction.operands(0)));
        [[fallthrough]];
      default:
        *function_.add_body() = std::move(instruction);
        return reach;
    }
  }

  std::optional<Value> write_branch(const Statement& branch, Value condition, Value reach) {
    std::optional<Value> end;
    bool is_negated = branch.else_first;
    for (const Scope& arm : branch.scopes) {
      const Value taken = is_negated ? test(v1::OPCODE_NOT, {condition}) : condition;
      end = either(end, write(arm, both(reach, taken)));
      is_negated = !is_negated;
    }
    return end;
  }

  std::optional<Value> write_block(const Statement& block, Value reach) {
    std::optional<Value> end = write(block.scopes[0], reach);
    const std::vector<Exit> exits = std::move(exits_[block.scopes[0].label]);
    exits_.erase(block.scopes[0].label);
    for (const Exit& exit : exits) end = either(end, exit.when);
    for (int i = 0; !exits.empty() && i < block.instruction->results_size(); ++i) {
      Value result = exits.back().results[i];
      for (auto exit = exits.rbegin() + 1; exit != exits.rend(); ++exit) {
        if (exit->results[i] == result) continue;
        result = add_instruction(function_, v1::OPCODE_SELECT,
                                 {function_.values(static_cast<int>(result))},
                                 {exit->when, exit->results[i], result})[0];
      }
      names_[block.instruction->results(i)] = result;
    }
    // With no BREAK on its way to an outer BLOCK, all that did not fault arrives here.
    return end && exits_.empty() ? reach : end;
  }

  Value both(Value a, Value b) { return a == always_ ? b : test(v1::OPCODE_AND, {a, b}); }

  std::optional<Value> either(std::optional<Value> a, std::optional<Value> b) {
    if (a && b) return test(v1::OPCODE_OR, {*a, *b});
    return a ? a : b;
  }

  [[nodiscard]] Value renamed(Value value) const {
    const auto found = names_.find(value);
    return found == names_.end() ? value : found->second;
  }

  Value always_ = 0;
  std::map<Label, std::vector<Exit>> exits_;  // of the BLOCKs that are open
  std::map<Value, Value> names_;              // for the results of BLOCKs
};

// Each step then waits for a slow comparison, which a branch that is guessed right does not.
bool adds_selection_of_float_by_state(const v1::Function& converted, const v1::Function& step) {
  std::vector<bool> reads_state(converted.values_size());
  for (const v1::Instruction& instruction : converted.body()) {
    if (instruction.results().empty()) continue;
    const auto result = static_cast<int>(instruction.results(0));
    reads_state[result] =
        (instruction.opcode() == v1::OPCODE_ARGUMENT &&
         instruction.immediate() < step.results_size()) ||
        std::ranges::any_of(instruction.operands(), [&](auto each) { return reads_state[each]; });
    if (instruction.opcode() == v1::OPCODE_SELECT && result >= step.values_size() &&
        is_float(converted.values(result)) && reads_state[instruction.operands(0)]) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<v1::Function> if_converted(const v1::Function& step) {
  const auto has = [&](v1::Opcode opcode) {
    return std::ranges::count(step.body(), opcode, &v1::Instruction::opcode) > 0;
  };
  if (!has(v1::OPCODE_IF) || !has(v1::OPCODE_RETURN) ||
      !std::ranges::all_of(step.body(), is_quick) ||
      build_tree(step).operations > kMostOperationsConverted) {
    return std::nullopt;
  }
  v1::Function converted;
  const IfConverter converter(step, converted);
  if (adds_selection_of_float_by_state(converted, step)) return std::nullopt;
  return converted;
}

}  // namespace pararuby::ir
