#include <map>
#include <numeric>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "ir/effects.h"
#include "ir/passes/passes.h"

namespace pararuby::ir {
namespace {

using Repeats = std::unordered_map<const Statement*, Value>;

// For each value, the first one that the same instructions compute from the same values. Wherever
// both can be used, they are equal.
Values number_values(const Tree& tree) {
  Values numbers(tree.function->values_size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::map<std::tuple<v1::Opcode, v1::Type, std::int64_t, Values, std::string_view>, Value> firsts;
  for_each_statement(tree.body, [&](const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const bool may_change = opcode == v1::OPCODE_SCRATCH_LOAD || opcode == v1::OPCODE_IN_BAND ||
                            opcode == v1::OPCODE_SETS_ASIDE;
    if (may_change || !statement.scopes.empty() || instruction.results().empty()) return;
    const Value result = instruction.results(0);
    Values operands;
    for (const Value value : instruction.operands()) operands.push_back(numbers[value]);
    numbers[result] = firsts
                          .try_emplace({opcode, tree.type_of(result), instruction.immediate(),
                                        std::move(operands), instruction.name()},
                                       result)
                          .first->second;
  });
  return numbers;
}

class RepeatFinder {
 public:
  explicit RepeatFinder(const Tree& tree) : tree_(tree), numbers_(number_values(tree)) {}

  Repeats run() {
    visit(tree_.body);
    return std::move(repeats_);
  }

 private:
  void visit(const Scope& scope) {
    Values added;
    for (const Statement& statement : scope.statements) {
      for (const Scope& inner : statement.scopes) visit(inner);
      const auto& results = statement.instruction->results();
      if (!statement.scopes.empty() || results.empty()) continue;
      const auto [entry, is_new] = in_scope_.try_emplace(numbers_[results[0]], &statement);
      const Statement& earlier = *entry->second;
      if (is_new) {
        added.push_back(entry->first);
      } else if (statement.range == earlier.range || !only_computes(statement, tree_)) {
        repeats_[&statement] = earlier.instruction->results(0);
      }
    }
    for (const Value number : added) in_scope_.erase(number);
  }

  const Tree& tree_;
  Values numbers_;
  std::unordered_map<Value, const Statement*> in_scope_;  // by number
  Repeats repeats_;
};

class RepeatRemover final : public Rewriter {
 public:
  RepeatRemover(const Tree& tree, const Repeats& repeats) : Rewriter(tree), repeats_(repeats) {}

 private:
  bool rewrite(const Statement& statement) override {
    const auto earlier = repeats_.find(&statement);
    if (earlier == repeats_.end()) return copy(statement);
    rename(statement.instruction->results(0), now(earlier->second));
    return true;
  }

  const Repeats& repeats_;
};

}  // namespace

Rewritten eliminate_common_subexpressions(const Tree& tree) {
  const Repeats repeats = RepeatFinder(tree).run();
  return repeats.empty() ? Rewritten() : RepeatRemover(tree, repeats).run();
}

}  // namespace pararuby::ir
