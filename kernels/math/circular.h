// The sine, the cosine and the tangent.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// (sin(r) - r + r^3 / 6) / r^5 and (cos(r) - 1 + r^2 / 2) / r^4, in r^2, for |r| up to pi / 4.
constexpr Float64 kSineTail[]{0.008333333333333331,   -0.00019841269841265017,
                              2.755731921930192e-06,  -2.5052106219521895e-08,
                              1.6058529572267877e-10, -7.586576588171073e-13};
constexpr Float64 kCosineTail[]{0.041666666666666664,   -0.0013888888888887382,
                                2.480158729874307e-05,  -2.7557317260008837e-07,
                                2.0876143827993133e-09, -1.1382456778061306e-11};

// The first 1,166 bits of 2 / pi. Each entry counts 2^-53 times as much as the one before.
constexpr Float64 kTwoOverPi[]{
    0x145f306dc9c882p-53, 0x14a7f09d5f47d4p-53, 0x1a6ee06db14accp-53, 0x13c439041fe516p-53,
    0x0757bd778ac36ep-53, 0x091b8e909374b8p-53, 0x00324977504e8cp-53, 0x121cfe1deb1cb1p-53,
    0x0534e7dd1046bep-53, 0x14baed1213a671p-53, 0x18135a2fbf209cp-53, 0x191d639835339fp-53,
    0x093908bf177bf2p-53, 0x0a0ec7fe25fff7p-53, 0x102cc07f79788cp-53, 0x0b5a0a6d1f6d36p-53,
    0x0fd9e4f96136e9p-53, 0x1d18fd9a797fa8p-53, 0x16ba93dd63f5f2p-53, 0x1f17b3d0739f78p-53,
    0x14a525d4d7f6bfp-53, 0x0c47e357421580p-53};

constexpr Float64 kHalfPi[]{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

constexpr Float64 kHugeAngle = 0x1p32;

// Some quarter turns, plus kRounder, and the angle that is left, of at most pi / 4.
struct Angle {
  Real quarters;
  Pair rest;
};

// Adds a number of quarter turns to an angle whose rest is in quarter turns too.
PARARUBY_INLINE Angle turned(Angle angle, Real quarters) {
  const Pair sum = angle.rest + (quarters - 4 * truncate(quarters * 0.25));
  const Real whole = (sum.high + kRounder) - kRounder;
  return {angle.quarters + whole, exact_sum(sum.high - whole, sum.low)};
}

// Payne and Hanek's reduction, which drops whole turns from each partial product.
PARARUBY_INLINE Angle reduce_huge(Real x) {
  Angle angle{real(kRounder), pair(0)};
#pragma GCC unroll 1
  for (const Float64 digit : kTwoOverPi) {
    const Pair product = exact_product(x, real(digit));
    angle = turned(turned(angle, product.high), product.low);
    x = select(is_below(x, 0x1p-100), real(0), x * 0x1p-53);
  }
  return {angle.quarters, angle.rest * pair(kHalfPi[0], kHalfPi[1])};
}

// Cody and Waite's reduction, for an angle below kHugeAngle.
PARARUBY_INLINE Angle reduce(Real x) {
  const Real quarters = multiply_add(x, real(0x1.45f306dc9c883p-1), real(kRounder));
  const Real whole = quarters - kRounder;
  const Pair second = exact_product(whole, real(-kHalfPi[1]));
  const Pair sum = ordered_sum(multiply_add(whole, real(-kHalfPi[0]), x), second.high);
  return {quarters, {sum.high, sum.low + multiply_add(whole, real(-kHalfPi[2]), second.low)}};
}

// Of an angle of at most pi / 4.
PARARUBY_INLINE Pair near_sine(Pair r) {
  const Real square = r.high * r.high;
  const Real low = r.low * multiply_add(square, real(-0.5), real(1));
  const Real tail = multiply_add(square, polynomial(square, kSineTail), real(-1.0 / 6));
  return {r.high, multiply_add(square * r.high, tail, low)};
}

PARARUBY_INLINE Pair near_cosine(Pair r) {
  const Real square = r.high * r.high;
  const Real half = r.high * -0.5;
  const Real high = multiply_add(half, r.high, real(1));
  const Real low = multiply_add(-r.high, r.low, multiply_add(half, r.high, 1 - high));
  return {high, multiply_add(square * square, polynomial(square, kCosineTail), low)};
}

PARARUBY_INLINE Truth has_odd_quarters(Angle angle) { return nonzero(to_word(angle.quarters) & 1); }

PARARUBY_INLINE Real sine(Angle angle) {
  const Real value = select(has_odd_quarters(angle), rounded(near_cosine(angle.rest)),
                            rounded(near_sine(angle.rest)));
  return flip(value, shift_left(to_word(angle.quarters), 62));
}

PARARUBY_INLINE Real cosine(Angle angle) { return sine({angle.quarters + 1, angle.rest}); }

PARARUBY_INLINE Real tangent(Angle angle) {
  const Truth is_odd = has_odd_quarters(angle);
  const Pair rise = normalised(near_sine(angle.rest));
  const Pair run = normalised(near_cosine(angle.rest));
  return rounded(choose(is_odd, -run, rise) / choose(is_odd, rise, run));
}

// The function's value at |x|, negated if the highest bit of `sign` is set.
template <Real kFunction(Angle)>
PARARUBY_INLINE Real circular(Real x, Bits sign) {
  const Real value = flip(kFunction(reduce(absolute(x))), sign);
  const Truth is_moderate = is_below(absolute(x), kHugeAngle);
  if (PARARUBY_UNLIKELY(any(invert(is_moderate)))) {
    return select(is_moderate, value,
                  with_plain_nan(flip(kFunction(reduce_huge(absolute(x))), sign)));
  }
  return value;
}

PARARUBY_MATH Real sin(Real x) { return circular<sine>(x, to_word(x)); }
PARARUBY_MATH Real cos(Real x) { return circular<cosine>(x, Bits{}); }
PARARUBY_MATH Real tan(Real x) { return circular<tangent>(x, to_word(x)); }

}  // namespace pararuby::kernels::math
