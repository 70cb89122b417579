// What the Math functions are written in: one number on a GPU, and one vector on a CPU.
//
// They use only operations that IEEE 754 defines to the bit, and no lane's result depends on
// another lane. So an argument gives the same bits on every device. Each polynomial interpolates
// its function at the Chebyshev nodes of the range that its comment gives.
#pragma once

#include "kernels/scalar.h"

// On a CPU, an instruction set's header comes first.
#ifdef PARARUBY_LANES
#include "kernels/cpu/lanes.h"
#endif

namespace pararuby::kernels::math {

// Marks the functions that kernels call.
#ifndef PARARUBY_MATH
#define PARARUBY_MATH static inline
#endif

#ifdef PARARUBY_LANES

using Real = Float64s;
using Bits = Integers;
using Truth = Mask;

PARARUBY_INLINE Real real(Float64 a) { return Real{PARARUBY_IN_EVERY_LANE(a)}; }
PARARUBY_INLINE Truth invert(Truth a) { return ~a; }

#else

using Real = Float64;
using Bits = Integer;
using Truth = bool;

PARARUBY_INLINE Real real(Float64 a) { return a; }
PARARUBY_INLINE Truth invert(Truth a) { return !a; }
PARARUBY_INLINE bool any(Truth a) { return a; }
PARARUBY_INLINE Truth less(Real a, Real b) { return a < b; }
PARARUBY_INLINE Truth equal(Real a, Real b) { return a == b; }
PARARUBY_INLINE Real multiply_add(Real a, Real b, Real c) { return PARARUBY_LIBM(fma)(a, b, c); }

#endif

PARARUBY_INLINE Float64 infinity() { return bit_cast<Float64>(0x7ff0000000000000L); }
PARARUBY_INLINE Float64 plain_nan() { return bit_cast<Float64>(0x7ff8000000000000L); }

constexpr int kFractionBits = 52;
// The first part of this ln(2) has 42 bits, so its product with any float's exponent is exact.
constexpr Float64 kShortLn2[]{0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45};
// Adding this rounds a number below 2^51 to a whole one, which is then the low bits of the sum.
constexpr Float64 kRounder = 0x1.8p52;

PARARUBY_INLINE Truth is_nan(Real a) { return invert(equal(a, a)); }
PARARUBY_INLINE Truth is_below(Real a, Float64 limit) { return less(a, real(limit)); }
PARARUBY_INLINE Truth is_above(Real a, Float64 limit) { return less(real(limit), a); }

// A NaN passes through these three.
PARARUBY_INLINE Real at_most(Real a, Float64 limit) { return real(limit) < a ? real(limit) : a; }
PARARUBY_INLINE Real at_least(Real a, Float64 limit) { return a < real(limit) ? real(limit) : a; }
PARARUBY_INLINE Real within(Real a, Float64 limit) { return at_least(at_most(a, limit), -limit); }

// Which of several NaNs an instruction passes on is the compiler's choice, so none is kept.
PARARUBY_INLINE Real with_plain_nan(Real a) { return select(equal(a, a), a, real(plain_nan())); }

// Negates a if the highest bit of `sign` is set.
PARARUBY_INLINE Real flip(Real a, Bits sign) {
  return word_to_float64(to_word(a) ^ (sign & kLowest));
}

// For an odd function whose slope at 0 is 1, given its value at |x|.
PARARUBY_INLINE Real odd_function(Real x, Real value) {
  return select(is_below(absolute(x), 0x1p-28), x, with_plain_nan(flip(value, to_word(x))));
}

// For a whole number from -1022 to 1023.
PARARUBY_INLINE Real power_of_two(Real exponent) {
  return word_to_float64(shift_left(to_word(exponent + (kRounder + 1023)), kFractionBits));
}

// a * 2^exponent, rounded once, for an a near 1 and a whole exponent of at most 2000 in size.
PARARUBY_INLINE Real scale(Real a, Real exponent) {
  const Real half = (exponent * 0.5 + kRounder) - kRounder;
  return a * power_of_two(half) * power_of_two(exponent - half);
}

// Estrin's scheme, which joins two halves and so keeps the chain of operations short.
template <int kCount>
PARARUBY_INLINE Real estrin(Real x, const Float64* coefficients) {
  if constexpr (kCount == 1) {
    return real(*coefficients);
  } else {
    constexpr int kLow = kCount > 8 ? 8 : kCount > 4 ? 4 : kCount > 2 ? 2 : 1;
    const Real square = x * x;
    const Real fourth = square * square;
    const Real power = kLow == 8 ? fourth * fourth : kLow == 4 ? fourth : kLow == 2 ? square : x;
    return multiply_add(estrin<kCount - kLow>(x, coefficients + kLow), power,
                        estrin<kLow>(x, coefficients));
  }
}

// The coefficients begin with the constant.
template <int kCount>
PARARUBY_INLINE Real polynomial(Real x, const Float64 (&coefficients)[kCount]) {
  return estrin<kCount>(x, coefficients);
}

// Double-double arithmetic. A Pair is the sum of its parts, which may hold about 106 bits.
struct Pair {
  Real high;
  Real low;
};

PARARUBY_INLINE Pair pair(Float64 high, Float64 low = 0) { return {real(high), real(low)}; }
PARARUBY_INLINE Real rounded(Pair a) { return a.high + a.low; }
PARARUBY_INLINE Pair choose(Truth condition, Pair a, Pair b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

PARARUBY_INLINE Pair exact_sum(Real a, Real b) {
  const Real sum = a + b;
  const Real from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// The same, where a is 0 or a multiple of b's last place, as it is if it is the larger.
PARARUBY_INLINE Pair ordered_sum(Real a, Real b) {
  const Real sum = a + b;
  return {sum, (a - sum) + b};
}

PARARUBY_INLINE Pair exact_product(Real a, Real b) {
  const Real product = a * b;
  return {product, multiply_add(a, b, -product)};
}

// Leaves no more in the low part than the high one cannot hold.
PARARUBY_INLINE Pair normalised(Pair a) { return ordered_sum(a.high, a.low); }

PARARUBY_INLINE Pair operator-(Pair a) { return {-a.high, -a.low}; }

PARARUBY_INLINE Pair operator+(Pair a, Pair b) {
  const Pair sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

PARARUBY_INLINE Pair operator+(Pair a, Real b) {
  const Pair sum = exact_sum(a.high, b);
  return {sum.high, sum.low + a.low};
}

PARARUBY_INLINE Pair operator*(Pair a, Real b) {
  const Pair product = exact_product(a.high, b);
  return {product.high, multiply_add(a.low, b, product.low)};
}

// In these three, b must be normalised.
PARARUBY_INLINE Pair operator*(Pair a, Pair b) {
  const Pair product = a * b.high;
  return {product.high, multiply_add(a.high, b.low, product.low)};
}

PARARUBY_INLINE Pair operator/(Pair a, Pair b) {
  const Real inverse = 1.0 / b.high;
  const Real quotient = a.high * inverse;
  const Real rest = multiply_add(-quotient, b.high, a.high) + multiply_add(-quotient, b.low, a.low);
  return {quotient, rest * inverse};
}

PARARUBY_INLINE Pair root(Pair b) {
  const Real high = square_root(b.high);
  return {high, (multiply_add(-high, high, b.high) + b.low) / at_least(high + high, 0x1p-1000)};
}

// x is fraction * 2^exponent, and the fraction is from sqrt(1/2) up to sqrt(2).
struct Split {
  Real fraction;
  Real exponent;
};

PARARUBY_INLINE Truth is_normal_and_positive(Real x) {
  return is_above(x, 0x0.fffffffffffffp-1022) & is_below(x, infinity());
}

PARARUBY_INLINE Split split_normal(Real x) {
  constexpr Integer kOne = 0x3ff0000000000000;
  constexpr Integer kRootOfHalf = 0x3fe6a09e667f3bcd;
  const Bits moved = (to_word(x) & kHighest) - kRootOfHalf;
  const Bits exponent = shift_right_unsigned(moved + kOne, kFractionBits);
  return {word_to_float64((moved & ((1L << kFractionBits) - 1)) + kRootOfHalf),
          word_to_float64(exponent | to_word(0x1p52)) - (0x1p52 + 1023)};
}

// Of the size of any finite x but 0.
PARARUBY_INLINE Split split(Real x) {
  const Truth is_tiny = is_below(absolute(x), 0x1p-1022);
  const Split parts = split_normal(select(is_tiny, x * 0x1p54, x));
  return {parts.fraction, select(is_tiny, parts.exponent - 54, parts.exponent)};
}

}  // namespace pararuby::kernels::math
