#include <algorithm>
#include <optional>
#include <vector>

#include "ir/analysis/analyses.h"
#include "ir/opcodes.h"
#include "proto/dtypes.h"

// Nothing is moved out of a loop, since a fault must come in its turn and only for a lane that gets
// there. A statement remembers what it found in an earlier turn instead.
namespace pararuby::ir {
namespace {

// The rows that are kept share some of the stack, and more of them would each be too short.
constexpr int kMostRows = 4;

// Whether a lane's result is the same whether or not the lane is active.
bool ignores_activity(v1::Opcode opcode) {
  return is_in(opcode, Family::kLogic, Family::kComparison, Family::kRing, Family::kShift,
               Family::kIndex);
}

bool is_checked(v1::Opcode opcode) {
  return wrapping_form(opcode) != opcode || opcode == v1::OPCODE_SHIFT_LEFT ||
         opcode == v1::OPCODE_WRAP_INDEX;
}

// Whether the arm has the version of a loop that is seldom run. The rows are left to the other.
bool is_fallback(const Scope& arm, const Statement& owner) {
  if (owner.opcode() != v1::OPCODE_IF || &arm != &owner.arm(false)) return false;
  const std::vector<Statement>& other = owner.arm(true).statements;
  return !other.empty() && other[0].opcode() == v1::OPCODE_LOOP && other[0].instruction->proven();
}

class InvariantFinder {
 public:
  explicit InvariantFinder(Tree& tree)
      : tree_(tree),
        depths_(tree.varying.size()),
        makers_(tree.varying.size()),
        is_data_(tree.varying.size()) {}

  void visit(Scope& scope, bool keeps_rows) {
    for (Statement& statement : scope.statements) {
      const bool is_loop = statement.opcode() == v1::OPCODE_LOOP;
      if (is_loop) loops_.push_back(&statement);
      statement.in_loop = !loops_.empty();
      for (const std::uint32_t result : statement.instruction->results()) {
        depths_[result] = statement.scopes.empty() ? depth_of(statement) : loops_.size();
        makers_[result] = statement.instruction;
        is_data_[result] = tree_.varying[result] && comes_from_data(statement);
      }
      statement.is_scattered =
          statement.opcode() == v1::OPCODE_LOAD && is_data_[statement.instruction->operands(0)];
      if (statement.in_loop && statement.scopes.empty()) look_for_reuse(statement, keeps_rows);
      for (Scope& inner : statement.scopes)
        visit(inner, keeps_rows && !is_fallback(inner, statement));
      if (is_loop) loops_.pop_back();
    }
  }

 private:
  [[nodiscard]] std::size_t depth_of(const Statement& statement) const {
    const v1::Instruction& instruction = *statement.instruction;
    if (statement.is_constant) return 0;
    const bool is_repeatable =
        (is_in(statement.opcode(), Family::kSource) && statement.opcode() != v1::OPCODE_IN_BAND &&
         statement.opcode() != v1::OPCODE_SETS_ASIDE) ||
        ignores_activity(statement.opcode()) ||
        (!tree_.varying[instruction.results(0)] && !instruction.operands().empty());
    if (!is_repeatable) return loops_.size();
    std::size_t depth = 0;
    for (const std::uint32_t value : instruction.operands())
      depth = std::max(depth, depths_[value]);
    return depth;
  }

  [[nodiscard]] bool comes_from_data(const Statement& statement) const {
    const v1::Opcode opcode = statement.opcode();
    return opcode == v1::OPCODE_INPUT || is_in(opcode, Family::kMemory) ||
           is_float(tree_.type_of(statement.instruction->results(0))) ||
           std::ranges::any_of(statement.instruction->operands(),
                               [&](std::uint32_t value) { return is_data_[value]; });
  }

  void look_for_reuse(Statement& statement, bool keeps_rows) {
    const v1::Instruction& instruction = *statement.instruction;
    if (instruction.results().empty() || !tree_.varying[instruction.results(0)]) return;
    if (statement.opcode() == v1::OPCODE_LOAD && keeps_rows && tree_.rows < kMostRows)
      look_for_row(statement);
    const std::uint32_t result = instruction.results(0);
    if (is_checked(statement.opcode()) && tree_.type_of(result) == v1::TYPE_INTEGER &&
        depths_[result] < loops_.size()) {
      statement.is_steady = true;
      loops_[depths_[result]]->remembering.push_back(&statement);
    }
  }

  void look_for_row(Statement& load) {
    const std::uint32_t index = load.instruction->operands(0);
    if (depths_[index] < loops_.size()) return keep_row(load, index, std::nullopt);
    const v1::Instruction& sum = *makers_[index];
    if (sum.opcode() != v1::OPCODE_ADD && sum.opcode() != v1::OPCODE_WRAPPING_ADD) return;
    for (const int side : {0, 1}) {
      const std::uint32_t start = sum.operands(side);
      const std::uint32_t column = sum.operands(1 - side);
      // One loop goes along the row, so it takes another to come back to it.
      if (!tree_.varying[column] && depths_[start] + 2 <= loops_.size()) {
        return keep_row(load, start, column);
      }
    }
  }

  void keep_row(Statement& load, Value start, std::optional<Value> column) {
    load.row = Statement::Row{column};
    loops_[depths_[start]]->remembering.push_back(&load);
    ++tree_.rows;
  }

  Tree& tree_;
  std::vector<Statement*> loops_;    // from the outermost
  std::vector<std::size_t> depths_;  // by value: in how many of the loops around it it may change
  std::vector<const v1::Instruction*> makers_;
  std::vector<bool> is_data_;
};

}  // namespace

void find_loop_invariants(Tree& tree) { InvariantFinder(tree).visit(tree.body, true); }

}  // namespace pararuby::ir
