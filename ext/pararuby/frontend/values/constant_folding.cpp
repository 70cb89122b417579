#include <array>
#include <cmath>

#include "ext/pararuby/frontend/values/builder.h"
#include "ir/effects.h"
#include "proto/dtypes.h"

// Folding is for the compiler's own sake: it keeps paths that cannot be taken from adding types.
// Arithmetic that decides nothing is left to the C++ compiler.
namespace pararuby::frontend {
namespace {

Id truth_of(bool value) { return value ? kYes : kNo; }

std::optional<Id> fold_bools(const Builder& builder, v1::Opcode opcode, Id a, Id b) {
  const Builder::Definition& first = builder.definition(a);
  if (opcode == v1::OPCODE_NOT && first.opcode == v1::OPCODE_NOT) return first.operands[0];
  if (opcode == v1::OPCODE_XOR && a == b) return kNo;
  return fold_logic(opcode, a, b);
}

// A checked operation is left to Integers, which knows what Ruby gives beyond 64 bits.
std::optional<Id> fold_integers(Builder& builder, v1::Opcode opcode, v1::Type type, std::int64_t a,
                                std::int64_t b) {
  if (opcode == v1::OPCODE_CONVERT) {
    return builder.real(type == v1::TYPE_FLOAT32 ? static_cast<float>(a) : static_cast<double>(a),
                        type);
  }
  const bool folds = ir::is_in(opcode, ir::Family::kRing, ir::Family::kComparison) &&
                     ir::wrapping_form(opcode) == opcode;
  const auto word = folds
                        ? ir::fold(opcode, type, std::array{ir::Interval{a, a}, ir::Interval{b, b}})
                        : std::nullopt;
  return word ? std::optional(builder.global(v1::OPCODE_CONSTANT, type, *word)) : std::nullopt;
}

std::optional<Id> fold_floats(Builder& builder, v1::Opcode opcode, v1::Type type, double a,
                              double b) {
  if (opcode == v1::OPCODE_NEGATE) return builder.real(-a, type);
  if (opcode == v1::OPCODE_ABSOLUTE) return builder.real(std::fabs(a), type);
  if (opcode == v1::OPCODE_TRUNCATE) return builder.real(std::trunc(a), type);
  if (opcode == v1::OPCODE_CONVERT && is_float(type)) return builder.real(a, type);
  if (opcode == v1::OPCODE_CONVERT && std::fabs(a) < 0x1p63) {
    return builder.integer(static_cast<std::int64_t>(a));
  }
  if (opcode == v1::OPCODE_EQUAL) return truth_of(a == b);
  if (opcode == v1::OPCODE_LESS) return truth_of(a < b);
  if (opcode == v1::OPCODE_LESS_EQUAL) return truth_of(a <= b);
  return std::nullopt;
}

// What addresses and signs often come down to.
std::optional<Id> fold_identity(Builder& builder, v1::Opcode opcode, Id a, Id b) {
  const std::optional<std::int64_t> left = builder.integer_constant(a);
  const std::optional<std::int64_t> right = builder.integer_constant(b);
  if (opcode == v1::OPCODE_WRAPPING_ADD && (left == 0 || right == 0)) return left == 0 ? b : a;
  if (opcode == v1::OPCODE_WRAPPING_MULTIPLY && left == 0) return a;
  if (opcode == v1::OPCODE_WRAPPING_MULTIPLY && right == 1) return a;
  if (opcode == v1::OPCODE_LESS && right == 0 && builder.definition(a).never_negative) return kNo;
  return std::nullopt;
}

}  // namespace

std::optional<Id> fold_logic(v1::Opcode opcode, Id a, Id b) {
  if (b <= kYes) std::swap(a, b);
  if (a > kYes) return std::nullopt;
  if (opcode == v1::OPCODE_NOT) return truth_of(a == kNo);
  if (opcode == v1::OPCODE_AND) return a == kYes ? b : a;
  if (opcode == v1::OPCODE_OR) return a == kYes ? a : b;
  if (opcode != v1::OPCODE_XOR) return std::nullopt;
  if (a == b) return kNo;
  return a == kNo ? std::optional(b) : std::nullopt;
}

std::optional<Id> fold(Builder& builder, v1::Opcode opcode, v1::Type type,
                       const std::vector<Id>& operands) {
  if (opcode == v1::OPCODE_SELECT) {
    if (operands[0] == kYes || operands[1] == operands[2]) return operands[1];
    if (operands[0] == kNo) return operands[2];
    if (operands[1] == kYes && operands[2] == kNo) return operands[0];
    return std::nullopt;
  }
  if (operands.empty() || operands.size() > 2) return std::nullopt;
  const Id a = operands.front();
  const Id b = operands.back();
  if (builder.type_of(a) == v1::TYPE_BOOL) return fold_bools(builder, opcode, a, b);
  const auto left = builder.integer_constant(a);
  const auto right = builder.integer_constant(b);
  if (left && right) return fold_integers(builder, opcode, type, *left, *right);
  const auto x = builder.float_constant(a);
  const auto y = builder.float_constant(b);
  if (x && y) return fold_floats(builder, opcode, type, *x, *y);
  return fold_identity(builder, opcode, a, b);
}

}  // namespace pararuby::frontend
