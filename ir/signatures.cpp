#include "ir/signatures.h"

#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

bool converts(v1::Type from, v1::Type to) {
  if (from == v1::TYPE_BOOL) return to == v1::TYPE_INTEGER;
  return to != v1::TYPE_BOOL && to != from;
}

}  // namespace

bool fits_signature(v1::Opcode opcode, const Types& operands, v1::Type result) {
  if (operands.empty()) return false;
  const v1::Type first = operands.front();
  const auto takes = [&](std::size_t count, v1::Type type) {
    return operands == Types(count, type);
  };
  const bool gives_integer = result == v1::TYPE_INTEGER;

  switch (opcode) {
    case v1::OPCODE_SELECT:
      return operands == Types{v1::TYPE_BOOL, result, result};
    case v1::OPCODE_NOT:
      return takes(1, result) && !is_float(result);
    case v1::OPCODE_AND:
    case v1::OPCODE_OR:
    case v1::OPCODE_XOR:
      return takes(2, result) && !is_float(result);
    case v1::OPCODE_EQUAL:
    case v1::OPCODE_LESS:
    case v1::OPCODE_LESS_EQUAL:
      return takes(2, first) && first != v1::TYPE_BOOL && result == v1::TYPE_BOOL;
    case v1::OPCODE_LESS_UNSIGNED:
      return takes(2, v1::TYPE_INTEGER) && result == v1::TYPE_BOOL;
    case v1::OPCODE_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_DIVIDE:
    case v1::OPCODE_MODULO:
      return takes(2, result) && result != v1::TYPE_BOOL;
    case v1::OPCODE_WRAPPING_ADD:
    case v1::OPCODE_WRAPPING_SUBTRACT:
    case v1::OPCODE_WRAPPING_MULTIPLY:
    case v1::OPCODE_WRAPPING_SHIFT_LEFT:
    case v1::OPCODE_SHIFT_LEFT:
    case v1::OPCODE_SHIFT_RIGHT:
    case v1::OPCODE_SHIFT_RIGHT_UNSIGNED:
    case v1::OPCODE_DIVIDE_UNSIGNED:
    case v1::OPCODE_MODULO_UNSIGNED:
    case v1::OPCODE_WRAP_INDEX:
      return takes(2, result) && gives_integer;
    case v1::OPCODE_MULTIPLY_MODULO:
    case v1::OPCODE_MULTIPLY_MODULO_UNSIGNED:
      return takes(4, result) && gives_integer;
    case v1::OPCODE_BIT_LENGTH:
      return takes(1, result) && gives_integer;
    case v1::OPCODE_NARROW:
      return operands == Types{v1::TYPE_INTEGER, v1::TYPE_BOOL} && gives_integer;
    case v1::OPCODE_NEGATE:
    case v1::OPCODE_ABSOLUTE:
    case v1::OPCODE_SQUARE_ROOT:
    case v1::OPCODE_FLOOR:
    case v1::OPCODE_CEILING:
    case v1::OPCODE_TRUNCATE:
      return takes(1, result) && is_float(result);
    case v1::OPCODE_CONVERT:
      return operands.size() == 1 && converts(first, result);
    case v1::OPCODE_CONVERT_UNSIGNED:
      return takes(1, v1::TYPE_INTEGER) && is_float(result);
    case v1::OPCODE_FLOAT_BITS:
      return takes(1, v1::TYPE_FLOAT64) && gives_integer;
    default:
      return false;
  }
}

}  // namespace pararuby::ir
