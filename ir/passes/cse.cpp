#include "ir/passes/cse.h"

#include <map>
#include <tuple>
#include <vector>

#include "ir/opcodes.h"

namespace pararuby::ir {
namespace {

// The lanes at a statement are among those that passed each earlier one in its scopes.
class RepeatFinder {
 public:
  explicit RepeatFinder(const Tree& tree) : tree_(tree), originals_(tree.varying.size()) {
    for (std::uint32_t value = 0; value < originals_.size(); ++value) originals_[value] = value;
  }

  void visit(Scope& scope) {
    std::vector<Known::iterator> added;
    for (Statement& statement : scope.statements) {
      for (Scope& inner : statement.scopes) visit(inner);
      if (!may_repeat(statement)) continue;
      const v1::Instruction& instruction = *statement.instruction;
      const std::uint32_t result = instruction.results(0);
      std::vector<std::uint32_t> operands;
      for (const std::uint32_t value : instruction.operands())
        operands.push_back(originals_[value]);
      const auto [entry, is_new] = known_.try_emplace(
          {statement.opcode(), instruction.immediate(), std::move(operands)}, result);
      if (is_new) {
        added.push_back(entry);
      } else if (tree_.varying[entry->second] == tree_.varying[result]) {
        statement.repeats = originals_[result] = entry->second;
      }
    }
    for (const auto& entry : added) known_.erase(entry);
  }

 private:
  using Known =
      std::map<std::tuple<v1::Opcode, std::int64_t, std::vector<std::uint32_t>>, std::uint32_t>;

  // Compilers find the others by themselves, since those have no branch.
  [[nodiscard]] bool may_repeat(const Statement& statement) const {
    const v1::Opcode opcode = statement.opcode();
    if (opcode == v1::OPCODE_WRAP_INDEX || opcode == v1::OPCODE_LOAD) return true;
    return is_in(opcode, Family::kRing) && !statement.is_constant &&
           tree_.type_of(statement.instruction->results(0)) == v1::TYPE_INTEGER;
  }

  const Tree& tree_;
  std::vector<std::uint32_t> originals_;  // by value
  Known known_;
};

}  // namespace

void find_common_subexpressions(Tree& tree) { RepeatFinder(tree).visit(tree.body); }

}  // namespace pararuby::ir
