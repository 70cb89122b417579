#include "ext/pararuby/frontend/folds/monoids.h"

#include <array>
#include <bit>
#include <limits>

namespace pararuby::frontend {

std::optional<std::int64_t> Monoid::identity(v1::Dtype dtype) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto number = [&](std::int64_t integer, double real) -> std::optional<std::int64_t> {
    if (dtype == v1::DTYPE_FLOAT64) return std::bit_cast<std::int64_t>(real);
    return dtype == v1::DTYPE_INT64 ? std::optional(integer) : std::nullopt;
  };
  switch (opcode) {
    case v1::OPCODE_SELECT:
      return 0;
    case v1::OPCODE_ADD:
      return number(0, -0.0);
    case v1::OPCODE_MULTIPLY:
      return number(1, 1.0);
    case v1::OPCODE_LESS:
      return is_least ? number(INT64_MAX, kInfinity) : number(INT64_MIN, -kInfinity);
    default:
      if (dtype == v1::DTYPE_FLOAT64) return std::nullopt;
      return opcode != v1::OPCODE_AND ? 0 : dtype == v1::DTYPE_BOOL ? 1 : -1;
  }
}

std::span<const Monoid> monoids() {
  static constexpr std::array kAll{
      Monoid{"+", v1::OPCODE_ADD},
      Monoid{"*", v1::OPCODE_MULTIPLY},
      Monoid{"max", v1::OPCODE_LESS},
      Monoid{"min", v1::OPCODE_LESS, true},
      Monoid{"last_max", v1::OPCODE_LESS, false, true},
      Monoid{"last_min", v1::OPCODE_LESS, true, true},
      Monoid{"&", v1::OPCODE_AND},
      Monoid{"|", v1::OPCODE_OR},
      Monoid{"^", v1::OPCODE_XOR},
      Monoid{"last", v1::OPCODE_SELECT},
  };
  return kAll;
}

}  // namespace pararuby::frontend
