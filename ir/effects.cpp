#include "ir/effects.h"

#include "kernels/scalar.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

// Of an operation on integers or bools.
bool may_fault(v1::Opcode opcode, Interval a, Interval b) {
  switch (opcode) {
    case v1::OPCODE_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_SHIFT_LEFT:
      return may_overflow(opcode, a, b);
    case v1::OPCODE_DIVIDE:
      return division_may_overflow(a, b);
    default:
      return opcode == v1::OPCODE_NARROW;
  }
}

}  // namespace

bool division_may_overflow(Interval a, Interval b) { return a.contains(kLowest) && b.contains(-1); }

bool only_computes(const Statement& statement, const Tree& tree) {
  const v1::Opcode opcode = statement.opcode();
  if (is_in(opcode, Family::kSource)) return true;
  if (!is_operation(opcode)) return false;
  if (tree.type_of(statement.instruction->results(0)) != v1::TYPE_INTEGER) return true;
  if (takes_floats(*statement.instruction, *tree.function)) return opcode != v1::OPCODE_CONVERT;
  return !may_fault(opcode, statement.operand_ranges.front(), statement.operand_ranges.back());
}

bool can_run_early(v1::Opcode opcode) {
  return is_in(opcode, Family::kLogic, Family::kComparison, Family::kRing) ||
         opcode == v1::OPCODE_CONSTANT || opcode == v1::OPCODE_PARAMETER ||
         opcode == v1::OPCODE_TABLE_LENGTH;
}

std::optional<std::int64_t> fold(v1::Opcode opcode, v1::Type type,
                                 std::span<const Interval> operands) {
  if (!is_operation(opcode) || is_float(type) ||
      may_fault(opcode, operands.front(), operands.back())) {
    return std::nullopt;
  }
  const Interval a = operands.front();
  const Interval b = operands.back();
  if (a.is_constant() && b.is_constant()) {
    if (opcode == v1::OPCODE_WRAPPING_ADD) return kernels::wrapping_add(a.low, b.low);
    if (opcode == v1::OPCODE_WRAPPING_SUBTRACT) return kernels::wrapping_subtract(a.low, b.low);
    if (opcode == v1::OPCODE_WRAPPING_MULTIPLY) return kernels::wrapping_multiply(a.low, b.low);
  }
  const Interval range = range_of_result(opcode, type, operands);
  return range.is_constant() ? std::optional(range.low) : std::nullopt;
}

}  // namespace pararuby::ir
