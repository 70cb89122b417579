// Associative operations with an identity, with which a fold such as `sum + f(x)` is a map and a
// reduction.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::frontend {

struct Monoid {
  std::string_view name;
  // LESS chooses one of the operands, and SELECT always the right one.
  v1::Opcode opcode;
  // For LESS: the least wins, not the greatest; and of two that tie, the right one.
  bool is_least = false;
  bool keeps_last = false;

  // Encoded like a CONSTANT's `immediate`. Nothing if the operation is not for this dtype.
  [[nodiscard]] std::optional<std::int64_t> identity(v1::Dtype dtype) const;

  // The result, as `code` writes it: a Builder or a Terms.
  template <class Code, class Operand>
  Operand apply(Code& code, Operand left, Operand right) const {
    if (opcode == v1::OPCODE_SELECT) return right;
    if (opcode != v1::OPCODE_LESS) return code.apply(opcode, {left, right});
    const Operand holder = keeps_last ? right : left;
    const Operand challenger = keeps_last ? left : right;
    const Operand wins = is_least ? code.apply(opcode, {challenger, holder})
                                  : code.apply(opcode, {holder, challenger});
    return code.apply(v1::OPCODE_SELECT, {wins, challenger, holder});
  }
};

std::span<const Monoid> monoids();

}  // namespace pararuby::frontend
