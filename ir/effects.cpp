#include "ir/effects.h"

#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::ir {

bool division_may_overflow(Interval a, Interval b) { return a.contains(kLowest) && b.contains(-1); }

bool only_computes(const Statement& statement, const Tree& tree) {
  const v1::Opcode opcode = statement.opcode();
  if (is_in(opcode, Family::kSource)) return true;
  if (!is_operation(opcode)) return false;
  if (tree.type_of(statement.instruction->results(0)) != v1::TYPE_INTEGER) return true;
  const Interval a = statement.operand_ranges.front();
  const Interval b = statement.operand_ranges.back();
  switch (opcode) {
    case v1::OPCODE_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_SHIFT_LEFT:
      return !may_overflow(opcode, a, b);
    case v1::OPCODE_DIVIDE:
      return !division_may_overflow(a, b);
    case v1::OPCODE_NARROW:
      return false;
    case v1::OPCODE_CONVERT:
      return !is_float(tree.type_of(statement.instruction->operands(0)));
    default:
      return true;
  }
}

}  // namespace pararuby::ir
