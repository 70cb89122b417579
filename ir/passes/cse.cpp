#include "ir/passes/cse.h"

#include <unordered_map>

#include "ir/analysis/value_numbering.h"
#include "ir/effects.h"

namespace pararuby::ir {
namespace {

using Repeats = std::unordered_map<const Statement*, Value>;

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
