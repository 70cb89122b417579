// Roots, and a float's exponent.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// The cube root from sqrt(1/8) to sqrt(8), to 12 bits.
constexpr Float64 kCubeRoot[]{0.3854482010945461,   1.2557994450756722,   -1.2896451932706852,
                              1.0650402010647917,   -0.5738478175296745,  0.1888658721213774,
                              -0.03436595985984413, 0.0026434847632706556};

// Gives a function's value the sign of x. Zeros and infinities are their own values.
PARARUBY_INLINE Real signed_like(Real x, Real value) {
  const Truth is_ordinary = is_above(absolute(x), 0) & is_below(absolute(x), infinity());
  return select(is_ordinary, flip(value, to_word(x)), with_plain_nan(x));
}

// A step of Halley's method, and one of Newton's with an exact residual.
PARARUBY_MATH Real cbrt(Real x) {
  const Split parts = split(x);
  const Real twos = multiply_add(parts.exponent, real(1.0 / 3), real(kRounder)) - kRounder;
  const Real a = parts.fraction * power_of_two(parts.exponent - 3 * twos);
  const Real guess = polynomial(a, kCubeRoot);
  const Real cube = guess * guess * guess;
  const Real near = guess * (cube + a + a) / (cube + cube + a);
  const Pair square = exact_product(near, near);
  const Real excess = multiply_add(square.low, near, multiply_add(square.high, near, -a));
  return signed_like(x, (near - excess / (3 * square.high)) * power_of_two(twos));
}

PARARUBY_MATH Real hypot(Real x, Real y) {
  const Real sum = absolute(x) + absolute(y);
  const Real twos = select(is_above(sum, 0x1p400), real(600),
                           select(is_below(sum, 0x1p-400), real(-700), real(0)));
  const Real a = x * power_of_two(-twos);
  const Real b = y * power_of_two(-twos);
  const Real length = rounded(root(exact_product(a, a) + exact_product(b, b)));
  return select(equal(absolute(x), real(infinity())) | equal(absolute(y), real(infinity())),
                real(infinity()), with_plain_nan(length * power_of_two(twos)));
}

PARARUBY_MATH Real logb(Real x) {
  const Split parts = split(x);
  const Real exponent = select(is_below(parts.fraction, 1), parts.exponent - 1, parts.exponent);
  return select(equal(x, real(0)), real(-infinity()),
                select(is_below(absolute(x), infinity()), exponent, with_plain_nan(absolute(x))));
}

// x * 2^twos, for a whole number of twos.
PARARUBY_MATH Real scalb(Real x, Real twos) {
  const Split parts = split(x);
  const Real value = signed_like(x, scale(parts.fraction, within(parts.exponent + twos, 2000)));
  return select(equal(twos, truncate(twos)), value, real(plain_nan()));
}

}  // namespace pararuby::kernels::math
