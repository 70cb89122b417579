// The exponential, and the hyperbolic functions.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// (e^r - 1 - r) / r^2, and what is left after two more terms over r^4, for |r| up to ln(2) / 2.
constexpr Float64 kExpTail[]{0.5,
                             0.1666666666666667,
                             0.04166666666666667,
                             0.00833333333332612,
                             0.0013888888888883737,
                             0.00019841269874873975,
                             2.480158732558584e-05,
                             2.755725533255441e-06,
                             2.7557273594799413e-07,
                             2.510524515390137e-08,
                             2.0914707069612355e-09};
constexpr Float64 kPreciseExpTail[]{
    0.041666666666666664,   0.008333333333333333,   0.001388888888888889, 0.00019841269841266407,
    2.4801587301585157e-05, 2.755731923998249e-06,  2.75573192339825e-07, 2.505207797012878e-08,
    2.0876737980455977e-09, 1.6084341282207346e-10, 1.148655514232058e-11};

// Beyond this, e^x is 0 or Infinity.
constexpr Float64 kLargestExponent = 800;

// 2^twos * (1 + excess), or 2^twos * e^excess before the series is summed.
struct Power {
  Real twos;
  Pair excess;
};

PARARUBY_INLINE Power take_out_twos(Real x) {
  const Real twos = multiply_add(x, real(0x1.71547652b82fep+0), real(kRounder)) - kRounder;
  return {twos,
          {multiply_add(twos, real(-0x1.62e42fefa39efp-1), x), twos * -0x1.abc9e3b39803fp-56}};
}

// To about 56 bits.
PARARUBY_INLINE Power sum_series(Power power) {
  const auto [high, low] = power.excess;
  const Real r = high + low;
  return {power.twos, {high, multiply_add(r * r, polynomial(r, kExpTail), low)}};
}

PARARUBY_INLINE Pair one_plus(Pair excess) {
  const Pair sum = ordered_sum(real(1), excess.high);
  return {sum.high, sum.low + excess.low};
}

// Summed to about 63 bits, so that a result that a float can hold is exact.
PARARUBY_INLINE Real precise_exp(Pair x) {
  const Truth is_moderate = is_below(absolute(x.high), kLargestExponent);
  const Power power = take_out_twos(within(x.high, kLargestExponent));
  const Pair reduced =
      exact_sum(power.excess.high, power.excess.low + select(is_moderate, x.low, real(0)));
  const Real r = reduced.high;
  const Pair square = exact_product(r, r);
  const Pair third_term = square * (pair(0x1.5555555555555p-3, 0x1.5555555555555p-57) * r);
  const Pair one = ordered_sum(real(1), r);
  const Pair two = ordered_sum(one.high, square.high * 0.5);
  const Pair three = ordered_sum(two.high, third_term.high);
  const Real lows = multiply_add(square.low, real(0.5), one.low) + (two.low + third_term.low) +
                    multiply_add(reduced.low, three.high, three.low);
  const Real tail = multiply_add(square.high * square.high, polynomial(r, kPreciseExpTail), lows);
  return scale(three.high + tail, power.twos);
}

PARARUBY_MATH Real exp(Real x) {
  const Power power = sum_series(take_out_twos(x));
  const Real fraction = rounded(one_plus(power.excess));
  if (PARARUBY_UNLIKELY(any(invert(is_below(absolute(x), 708))))) {
    const Real limit = select(is_below(x, 0), real(0), x * infinity());
    return with_plain_nan(
        select(is_below(absolute(x), kLargestExponent), scale(fraction, power.twos), limit));
  }
  return fraction * power_of_two(power.twos);
}

// Beside 1, a smaller power of two than 2^-200 makes no difference.
PARARUBY_INLINE Real inverse_power_of_two(Real twos) { return power_of_two(-at_most(twos, 200)); }

PARARUBY_MATH Real expm1(Real x) {
  const Power power = sum_series(take_out_twos(at_least(at_most(x, kLargestExponent), -40)));
  const Pair rest = exact_sum(real(1), -inverse_power_of_two(power.twos)) + power.excess;
  return select(is_below(absolute(x), 0x1p-54), x,
                with_plain_nan(scale(rounded(rest), power.twos)));
}

// (e^|x| + sign * e^-|x|) / 2.
PARARUBY_INLINE Real hyperbolic(Real x, Float64 sign) {
  const Power power = sum_series(take_out_twos(at_most(absolute(x), kLargestExponent)));
  const Pair rising = normalised(one_plus(power.excess));
  const Pair falling = Pair{sign * inverse_power_of_two(power.twos * 2), real(0)} / rising;
  return scale(rounded(rising + falling), power.twos - 1);
}

PARARUBY_MATH Real sinh(Real x) { return odd_function(x, hyperbolic(x, -1)); }
PARARUBY_MATH Real cosh(Real x) { return with_plain_nan(hyperbolic(x, 1)); }

PARARUBY_MATH Real tanh(Real x) {
  const Power power = sum_series(take_out_twos(2 * at_most(absolute(x), 20)));
  const Pair rising = normalised(one_plus(power.excess));
  const Real one = power_of_two(-power.twos);
  const Pair below = ordered_sum(rising.high, -one);
  const Pair above = ordered_sum(rising.high, one);
  return odd_function(x, rounded(Pair{below.high, below.low + rising.low} /
                                 Pair{above.high, above.low + rising.low}));
}

}  // namespace pararuby::kernels::math
