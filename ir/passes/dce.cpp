#include "ir/passes/dce.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/effects.h"

namespace pararuby::ir {
namespace {

// Goes backward, so that it meets each use before its definition.
void remove_unused_from(Scope& scope, const Tree& tree, std::vector<bool>& is_used) {
  const auto use_operands = [&](const v1::Instruction& instruction) {
    for (const std::uint32_t value : instruction.operands()) is_used[value] = true;
  };
  if (scope.end != nullptr) use_operands(*scope.end);
  std::vector<Statement> kept;
  for (auto each = scope.statements.rbegin(); each != scope.statements.rend(); ++each) {
    for (Scope& inner : each->scopes) remove_unused_from(inner, tree, is_used);
    const v1::Instruction& instruction = *each->instruction;
    if (each->opcode() == v1::OPCODE_CHECK && each->operand_ranges[0] == Interval{0, 0}) continue;
    if (only_computes(*each, tree) && !is_used[instruction.results(0)]) continue;
    if (!each->is_constant) use_operands(instruction);
    kept.push_back(std::move(*each));
  }
  std::reverse(kept.begin(), kept.end());
  scope.statements = std::move(kept);
}

}  // namespace

void eliminate_dead_code(Tree& tree) {
  std::vector<bool> is_used(tree.function->values_size());
  remove_unused_from(tree.body, tree, is_used);
}

}  // namespace pararuby::ir
