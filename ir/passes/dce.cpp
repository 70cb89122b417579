#include <unordered_set>
#include <vector>

#include "ir/effects.h"
#include "ir/passes/passes.h"

namespace pararuby::ir {
namespace {

class DeadCodeRemover final : public Rewriter {
 public:
  explicit DeadCodeRemover(const Tree& tree)
      : Rewriter(tree), is_used_(tree.function->values_size()) {
    find_dead(tree.body);
  }

  [[nodiscard]] bool has_work() const { return has_constants_ || !dead_.empty(); }

 private:
  // Goes backward, so that it meets each use before its definition.
  void find_dead(const Scope& scope) {
    if (scope.end != nullptr) use_operands(*scope.end);
    for (auto each = scope.statements.rbegin(); each != scope.statements.rend(); ++each) {
      for (const Scope& inner : each->scopes) find_dead(inner);
      const bool is_dead =
          each->opcode() == v1::OPCODE_CHECK
              ? each->operand_ranges[0] == Interval{0, 0}
              : only_computes(*each, tree_) && !is_used_[each->instruction->results(0)];
      if (is_dead) dead_.insert(&*each);
      if (!is_dead && !each->is_constant) use_operands(*each->instruction);
      has_constants_ = has_constants_ || each->is_constant;
    }
  }

  void use_operands(const v1::Instruction& instruction) {
    for (const Value value : instruction.operands()) is_used_[value] = true;
  }

  bool rewrite(const Statement& statement) override {
    return dead_.contains(&statement) || copy(statement);
  }

  std::vector<bool> is_used_;
  std::unordered_set<const Statement*> dead_;
  bool has_constants_ = false;
};

}  // namespace

Rewritten eliminate_dead_code(const Tree& tree) {
  DeadCodeRemover remover(tree);
  return remover.has_work() ? remover.run() : Rewritten();
}

}  // namespace pararuby::ir
