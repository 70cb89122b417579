#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

inline constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();

// Bounds on an integer, or on a bool as 0 or 1. Both are included. A float's range is everything.
struct Interval {
  std::int64_t low = kLowest;
  std::int64_t high = kHighest;

  bool operator==(const Interval&) const = default;

  [[nodiscard]] bool is_constant() const { return low == high; }
  [[nodiscard]] bool contains(std::int64_t value) const { return low <= value && value <= high; }
  [[nodiscard]] bool within(Interval other) const { return other.low <= low && high <= other.high; }

  [[nodiscard]] Interval joined(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }

  // Ranges with nothing in common meet only in code that never runs, where any answer will do.
  [[nodiscard]] Interval limited_to(Interval other) const {
    const Interval common{std::max(low, other.low), std::min(high, other.high)};
    return common.low <= common.high ? common : *this;
  }
};

Interval range_of_type(v1::Type type);
Interval range_of_dtype(v1::Dtype dtype);
Interval range_of_table_length(const v1::Stage& stage);
Interval range_of_parameter(const v1::Stage& stage, std::int64_t number, v1::Type type);

// The range of an operation on integers and bools, for the elements that it does not fault.
Interval range_of_result(v1::Opcode opcode, v1::Type result, std::span<const Interval> operands);

// For ADD, SUBTRACT, MULTIPLY and SHIFT_LEFT.
bool may_overflow(v1::Opcode opcode, Interval a, Interval b);

// The values of one operand that do not overflow when the other is a constant. For the same four,
// but not for the count of a shift.
Interval safe_left_operands(v1::Opcode opcode, std::int64_t right);
Interval safe_right_operands(v1::Opcode opcode, std::int64_t left);

}  // namespace pararuby::ir
