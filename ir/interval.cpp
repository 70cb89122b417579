#include "ir/interval.h"

#include <bit>
#include <optional>

#include "kernels/scalar.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

using Wide = __int128;

// A range before it is cut to 64 bits.
struct WideRange {
  Wide low;
  Wide high;

  [[nodiscard]] bool fits() const { return low >= kLowest && high <= kHighest; }

  [[nodiscard]] Interval clamped() const {
    const auto clamp = [](Wide bound) {
      return static_cast<std::int64_t>(std::clamp<Wide>(bound, kLowest, kHighest));
    };
    return {clamp(low), clamp(high)};
  }

  // Everything, even for constants. So a narrower range also shows that nothing has wrapped.
  [[nodiscard]] Interval wrapped() const { return fits() ? clamped() : Interval{}; }
};

// For a function that is monotonic in each operand.
template <class Function>
WideRange over_corners(Interval a, Interval b, Function function) {
  const auto [low, high] = std::minmax<Wide>({function(a.low, b.low), function(a.low, b.high),
                                              function(a.high, b.low), function(a.high, b.high)});
  return {low, high};
}

// Counts are unsigned, and all from 64 up have the same effect.
Interval shift_counts(Interval count) {
  if (count.low < 0) return {0, 64};
  return {std::min<std::int64_t>(count.low, 64), std::min<std::int64_t>(count.high, 64)};
}

WideRange exact_result(v1::Opcode opcode, Interval a, Interval b) {
  switch (opcode) {
    case v1::OPCODE_ADD:
    case v1::OPCODE_WRAPPING_ADD:
      return {Wide{a.low} + b.low, Wide{a.high} + b.high};
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_WRAPPING_SUBTRACT:
      return {Wide{a.low} - b.high, Wide{a.high} - b.low};
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_WRAPPING_MULTIPLY:
      return over_corners(a, b, [](Wide x, Wide y) { return x * y; });
    default:
      return over_corners(a, shift_counts(b), [](Wide x, Wide y) { return x * (Wide{1} << y); });
  }
}

Interval quotient_range(Interval a, Interval b) {
  if (b.low > 0) return over_corners(a, b, kernels::divide).clamped();
  if (a.low >= 0 && b.low >= 0) return {0, a.high};
  const Wide magnitude = std::max(-Wide{a.low}, Wide{a.high});
  return WideRange{-magnitude, magnitude}.clamped();
}

Interval remainder_range(Interval a, Interval b) {
  const Interval by_divisor{b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
  return a.low >= 0 && b.low >= 0 ? by_divisor.limited_to({0, a.high}) : by_divisor;
}

Interval unsigned_remainder_range(Interval a, Interval b) {
  if (b.low >= 0) return remainder_range(a, b);
  return a.low >= 0 ? Interval{0, a.high} : Interval{};
}

Interval bitwise_range(v1::Opcode opcode, Interval a, Interval b) {
  if (opcode == v1::OPCODE_AND) {
    if (a.low < 0 && b.low < 0) return {};
    return {0, std::min(a.low < 0 ? kHighest : a.high, b.low < 0 ? kHighest : b.high)};
  }
  if (a.low < 0 || b.low < 0) return {};
  const auto bits = std::bit_width(static_cast<std::uint64_t>(a.high | b.high));
  return {opcode == v1::OPCODE_OR ? std::max(a.low, b.low) : 0,
          static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1)};
}

Interval unsigned_shift_range(Interval a, Interval count) {
  const Interval counts = shift_counts(count);
  if (a.low >= 0) return over_corners(a, counts, kernels::shift_right_unsigned).clamped();
  return counts.low > 0 ? Interval{0, kernels::shift_right_unsigned(-1, counts.low)} : Interval{};
}

// For the operations whose range is loose even if both operands are known.
std::optional<std::int64_t> result_of_constants(v1::Opcode opcode, std::int64_t a, std::int64_t b) {
  switch (opcode) {
    case v1::OPCODE_AND:
      return a & b;
    case v1::OPCODE_OR:
      return a | b;
    case v1::OPCODE_XOR:
      return a ^ b;
    case v1::OPCODE_DIVIDE:
      return kernels::divide(a, b);
    case v1::OPCODE_MODULO:
      return kernels::modulo(a, b);
    case v1::OPCODE_WRAP_INDEX:
      return a < 0 ? kernels::wrapping_add(a, b) : a;
    default:
      return std::nullopt;
  }
}

Interval truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

}  // namespace

Interval range_of_type(v1::Type type) {
  return type == v1::TYPE_BOOL ? Interval{0, 1} : Interval{};
}

Interval range_of_dtype(v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  if (traits.type != v1::TYPE_INTEGER || traits.bytes == 8) return range_of_type(traits.type);
  return {traits.lowest, static_cast<std::int64_t>(traits.highest)};
}

Interval range_of_table_length(const v1::Stage& stage) {
  return {0, stage.short_indices() ? std::numeric_limits<std::int32_t>::max() : kHighest};
}

Interval range_of_parameter(const v1::Stage& stage, std::int64_t number, v1::Type type) {
  const auto& promised = stage.short_parameters();
  return std::binary_search(promised.begin(), promised.end(), number)
             ? Interval{0, std::numeric_limits<std::int32_t>::max()}
             : range_of_type(type);
}

Interval range_of_result(v1::Opcode opcode, v1::Type result, std::span<const Interval> operands) {
  const Interval a = operands.front();
  const Interval b = operands.back();
  if (a.is_constant() && b.is_constant()) {
    if (const auto exact = result_of_constants(opcode, a.low, b.low)) return {*exact, *exact};
  }
  switch (opcode) {
    case v1::OPCODE_SELECT:
      if (a.is_constant()) return operands[a.low == 1 ? 1 : 2];
      return operands[1].joined(operands[2]);
    case v1::OPCODE_NOT:
      return result == v1::TYPE_BOOL ? Interval{1 - a.high, 1 - a.low} : Interval{~a.high, ~a.low};
    case v1::OPCODE_AND:
    case v1::OPCODE_OR:
    case v1::OPCODE_XOR:
      return bitwise_range(opcode, a, b);
    case v1::OPCODE_EQUAL:
      return truth(a.is_constant() && a == b, a.high < b.low || b.high < a.low);
    case v1::OPCODE_LESS_UNSIGNED:
      if (a.low < 0 || b.low < 0) {
        if (a.contains(-1) && a.contains(0)) return {0, 1};
        if (b.contains(-1) && b.contains(0)) return {0, 1};
        if ((a.low < 0) != (b.low < 0)) return truth(b.low < 0, a.low < 0);
      }
      [[fallthrough]];
    case v1::OPCODE_LESS:
      return truth(a.high < b.low, a.low >= b.high);
    case v1::OPCODE_LESS_EQUAL:
      return truth(a.high <= b.low, a.low > b.high);
    case v1::OPCODE_MULTIPLY:
      if (b.is_constant() != a.is_constant()) {
        const Interval constant = b.is_constant() ? b : a;
        const Interval safe =
            (b.is_constant() ? a : b).limited_to(safe_left_operands(opcode, constant.low));
        return exact_result(opcode, safe, constant).clamped();
      }
      [[fallthrough]];
    case v1::OPCODE_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_SHIFT_LEFT:
      return exact_result(opcode, a, b).clamped();
    case v1::OPCODE_WRAPPING_ADD:
    case v1::OPCODE_WRAPPING_SUBTRACT:
    case v1::OPCODE_WRAPPING_MULTIPLY:
    case v1::OPCODE_WRAPPING_SHIFT_LEFT:
      return exact_result(opcode, a, b).wrapped();
    case v1::OPCODE_SHIFT_RIGHT:
      return over_corners(a, shift_counts(b), kernels::shift_right).clamped();
    case v1::OPCODE_SHIFT_RIGHT_UNSIGNED:
      return unsigned_shift_range(a, b);
    case v1::OPCODE_DIVIDE:
      return quotient_range(a, b);
    case v1::OPCODE_DIVIDE_UNSIGNED:
      if (a.low >= 0) return {0, a.high};
      return b.low > 1 ? Interval{0, kernels::divide_unsigned(-1, b.low)} : Interval{};
    case v1::OPCODE_MODULO:
      return remainder_range(a, b);
    case v1::OPCODE_MODULO_UNSIGNED:
      return unsigned_remainder_range(a, b);
    case v1::OPCODE_MULTIPLY_MODULO:
      return remainder_range({}, b);
    case v1::OPCODE_MULTIPLY_MODULO_UNSIGNED:
      return unsigned_remainder_range({}, b);
    case v1::OPCODE_BIT_LENGTH:
      return a.low < 0 ? Interval{0, 64}
                       : Interval{kernels::bit_length(a.low), kernels::bit_length(a.high)};
    case v1::OPCODE_NARROW:
      return b == Interval{0, 0} ? a.limited_to({0, kHighest}) : a;
    case v1::OPCODE_CONVERT:
      return a;
    case v1::OPCODE_WRAP_INDEX: {
      const Interval valid{0, std::max<std::int64_t>(b.high, 1) - 1};
      return a.low >= 0 ? valid.limited_to(a) : valid;
    }
    default:
      return range_of_type(result);
  }
}

bool may_overflow(v1::Opcode opcode, Interval a, Interval b) {
  return !exact_result(opcode, a, b).fits();
}

Interval safe_left_operands(v1::Opcode opcode, std::int64_t right) {
  const Wide low = kLowest;
  const Wide high = kHighest;
  if (opcode == v1::OPCODE_ADD) return WideRange{low - right, high - right}.clamped();
  if (opcode == v1::OPCODE_SUBTRACT) return WideRange{low + right, high + right}.clamped();

  const Wide factor =
      opcode == v1::OPCODE_SHIFT_LEFT ? Wide{1} << shift_counts({right, right}).high : right;
  if (factor == 0) return {};
  return (factor > 0 ? WideRange{low / factor, high / factor}
                     : WideRange{high / factor, low / factor})
      .clamped();
}

Interval safe_right_operands(v1::Opcode opcode, std::int64_t left) {
  if (opcode != v1::OPCODE_SUBTRACT) return safe_left_operands(opcode, left);
  return WideRange{Wide{left} - kHighest, Wide{left} - kLowest}.clamped();
}

}  // namespace pararuby::ir
