#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ir/opcodes.h"
#include "ir/passes/passes.h"
#include "ir/stage.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

// Computing an arm that is not taken must cost less than the wrong guesses that it saves.
constexpr int kMostOperationsConverted = 48;

bool is_quick(const v1::Instruction& instruction) {
  constexpr int kMostCycles = 2;
  const OpcodeTraits& traits = traits_of_opcode(instruction.opcode());
  return traits.cost.cycles <= kMostCycles && instruction.opcode() != v1::OPCODE_LOOP &&
         traits.family != Family::kIndex && traits.family != Family::kMemory;
}

class IfConverter final : public Rewriter {
 public:
  using Rewriter::Rewriter;

  // Each step then waits for a slow comparison, which a branch that is guessed right does not.
  [[nodiscard]] bool selects_float_by_state() const { return selects_float_by_state_; }

 private:
  struct Exit {
    Value when;
    Values results;
  };

  bool rewrite(const Statement& statement) override {
    const v1::Instruction& instruction = *statement.instruction;
    switch (statement.opcode()) {
      case v1::OPCODE_IF:
        return write_branch(statement);
      case v1::OPCODE_BLOCK:
        return write_block(statement);
      case v1::OPCODE_BREAK:
        exits_[statement.target].push_back({reach_, now(instruction.operands())});
        return false;
      case v1::OPCODE_FAIL:
        give_up_if(reach_);
        return false;
      case v1::OPCODE_CHECK:
        give_up_if(both(reach_, now(instruction.operands(0))));
        return true;
      case v1::OPCODE_RETURN:
        selects_float_by_state_ = any_reads_state(float_choices_);
        [[fallthrough]];
      default:
        return copy(statement);
    }
  }

  bool write_branch(const Statement& branch) {
    const Value start = reach_;
    const Value condition = now(branch.instruction->operands(0));
    std::optional<Value> end;
    for (const bool truth : {!branch.else_first, branch.else_first}) {
      reach_ = both(start, truth ? condition : test(v1::OPCODE_NOT, {condition}));
      if (Rewriter::rewrite(branch.arm(truth))) end = either(end, reach_);
    }
    reach_ = end.value_or(start);
    return end.has_value();
  }

  bool write_block(const Statement& block) {
    const Value start = reach_;
    std::optional<Value> end;
    if (Rewriter::rewrite(block.scopes[0])) end = reach_;
    const std::vector<Exit> exits = std::move(exits_[block.scopes[0].label]);
    exits_.erase(block.scopes[0].label);
    for (const Exit& exit : exits) end = either(end, exit.when);
    for (int i = 0; !exits.empty() && i < block.instruction->results_size(); ++i) {
      const v1::Type type = tree_.type_of(block.instruction->results(i));
      Value result = exits.back().results[i];
      for (auto exit = exits.rbegin() + 1; exit != exits.rend(); ++exit) {
        if (exit->results[i] == result) continue;
        result = compute(v1::OPCODE_SELECT, type, {exit->when, exit->results[i], result});
        if (is_float(type)) float_choices_.insert(exit->when);
      }
      rename(block.instruction->results(i), result);
    }
    // With no BREAK on its way to an outer BLOCK, all that did not fault arrives here.
    reach_ = exits_.empty() ? start : end.value_or(start);
    return end.has_value();
  }

  [[nodiscard]] bool any_reads_state(const std::set<Value>& values) const {
    std::set<Value> readers;
    for (const v1::Instruction& instruction : function_.body()) {
      const bool is_state = instruction.opcode() == v1::OPCODE_ARGUMENT &&
                            instruction.immediate() < function_.results_size();
      if (is_state || std::ranges::any_of(instruction.operands(),
                                          [&](Value each) { return readers.contains(each); })) {
        readers.insert(instruction.results().begin(), instruction.results().end());
      }
    }
    return std::ranges::any_of(values, [&](Value each) { return readers.contains(each); });
  }

  Value both(Value a, Value b) { return a == always_ ? b : test(v1::OPCODE_AND, {a, b}); }
  Value either(std::optional<Value> a, Value b) { return a ? test(v1::OPCODE_OR, {*a, b}) : b; }

  Value always_ = constant(1, v1::TYPE_BOOL);
  Value reach_ = always_;                     // whether the step as it was written gets this far
  std::map<Label, std::vector<Exit>> exits_;  // of the BLOCKs that are open
  std::set<Value> float_choices_;             // the conditions that it has made select floats
  bool selects_float_by_state_ = false;
};

}  // namespace

Rewritten convert_branches(const Tree& step) {
  const v1::Function& function = *step.function;
  if (!has_opcode(function, v1::OPCODE_IF) || !has_opcode(function, v1::OPCODE_RETURN) ||
      !std::ranges::all_of(function.body(), is_quick) ||
      step.operations > kMostOperationsConverted) {
    return std::nullopt;
  }
  IfConverter converter(step);
  v1::Function converted = converter.run();
  return converter.selects_float_by_state() ? Rewritten() : std::move(converted);
}

}  // namespace pararuby::ir
