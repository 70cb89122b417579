#include "ir/opcodes.h"
#include "ir/passes/passes.h"
#include "ir/stage.h"

namespace pararuby::ir {
namespace {

class InteriorAssumer final : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool rewrite(const Statement& statement) override {
    if (statement.opcode() != v1::OPCODE_IN_BAND) return copy(statement);
    give_up_if(test(v1::OPCODE_NOT, {clone(*statement.instruction).results(0)}));
    rename(statement.instruction->results(0), known(1, v1::TYPE_BOOL));
    return true;
  }
};

class SmallAssumer final : public Rewriter {
 public:
  SmallAssumer(const Tree& tree, Interval bounds) : Rewriter(tree), bounds_(bounds) {}

 private:
  bool rewrite(const Statement& statement) override {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const bool has_narrow_form =
        is_in(opcode, Family::kLogic, Family::kComparison, Family::kRing) ||
        opcode == v1::OPCODE_DIVIDE || opcode == v1::OPCODE_MODULO;
    if (!has_narrow_form || !tree_.varying[instruction.results(0)]) return copy(statement);
    for (int i = 0; i < instruction.operands_size(); ++i) {
      const Value value = instruction.operands(i);
      const Interval range = statement.operand_ranges[i];
      if (tree_.varying[value] || tree_.type_of(value) != v1::TYPE_INTEGER || range.is_constant() ||
          range.within(bounds_)) {
        continue;
      }
      give_up_if(test(v1::OPCODE_LESS, {now(value), constant(bounds_.low)}));
      give_up_if(test(v1::OPCODE_LESS, {constant(bounds_.high), now(value)}));
      has_changed_ = true;
    }
    return copy(statement);
  }

  Interval bounds_;
};

}  // namespace

Rewritten assume_interior(const Tree& tree) {
  return has_opcode(*tree.function, v1::OPCODE_IN_BAND) ? InteriorAssumer(tree).run() : Rewritten();
}

Rewritten assume_small(const Tree& tree, Interval bounds) {
  return SmallAssumer(tree, bounds).run_if_changed();
}

}  // namespace pararuby::ir
