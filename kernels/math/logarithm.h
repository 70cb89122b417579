// Logarithms, and the inverse hyperbolic functions.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// For t = f / (1 + f / 2), log(1 + f) is t + t^3 / 12 + t^5 / 80 and so on. These are the rest of
// that over t^3 and over t^7, in t^2, for 1 + f from sqrt(1/2) to sqrt(2).
constexpr Float64 kLogTail[]{0.08333333333333333,    0.012500000000000277,  0.002232142857093733,
                             0.00043402778110509854, 8.877829857188055e-05, 1.8782037033229572e-05,
                             4.049267080464729e-06,  9.98537815164761e-07};
constexpr Float64 kPreciseLogTail[]{
    0.002232142857142859,  0.00043402777777617606, 8.877840930802674e-05, 1.8780037055532772e-05,
    4.069276264802889e-06, 8.942971608868568e-07,  2.2062972506697356e-07};

// twos * ln(2) + t, with t rounded. The series then lacks residual / (1 + t / 2).
struct LeadingTerms {
  Pair sum;
  Real t;
  Real residual;
};

PARARUBY_INLINE LeadingTerms leading_terms(Real twos, Real f) {
  const Real t = (f + f) / (f + 2);
  const Pair sum = ordered_sum(twos * kShortLn2[0], t);
  return {{sum.high, multiply_add(twos, real(kShortLn2[1]), sum.low)},
          t,
          multiply_add(t, f * -0.5, f - t)};
}

// twos * ln(2) + log(1 + f), to about 58 bits.
PARARUBY_INLINE Pair log_near_one(Real twos, Real f) {
  const auto [sum, t, residual] = leading_terms(twos, f);
  const Real square = t * t;
  const Real slope = multiply_add(square, real(0.25), multiply_add(t, real(-0.5), real(1)));
  const Real low = multiply_add(residual, slope, sum.low);
  return {sum.high, multiply_add(square * t, polynomial(square, kLogTail), low)};
}

// Of |x|, to about 68 bits.
PARARUBY_INLINE Pair precise_log(Real x) {
  const Split parts = split(x);
  const auto [sum, t, residual] = leading_terms(parts.exponent, parts.fraction - 1);
  const Real low = sum.low + residual / multiply_add(t, real(0.5), real(1));
  const Pair square = exact_product(t, t);
  const Pair cube = square * t;
  const Pair second = square * pair(0x1.999999999999ap-7, -0x1.999999999999ap-61);
  const Pair factor = ordered_sum(real(0x1.5555555555555p-4), second.high);
  const Pair terms = cube * Pair{factor.high, factor.low + (second.low + 0x1.5555555555555p-58)};
  const Pair total = ordered_sum(sum.high, terms.high);
  const Real tail = multiply_add(cube.high * (square.high * square.high),
                                 polynomial(square.high, kPreciseLogTail), low + terms.low);
  return ordered_sum(total.high, total.low + tail);
}

// Rounds the logarithm once `kChange` has put it in its base.
template <Real kChange(Pair)>
PARARUBY_INLINE Real logarithm(Real x) {
  const bool is_rare = any(invert(is_normal_and_positive(x)));
  Split parts = split_normal(x);
  if (PARARUBY_UNLIKELY(is_rare)) parts = split(x);
  const Real value = kChange(log_near_one(parts.exponent, parts.fraction - 1));
  if (PARARUBY_UNLIKELY(is_rare)) {
    return select(is_above(x, 0), select(is_below(x, infinity()), value, x),
                  select(equal(x, real(0)), real(-infinity()), real(plain_nan())));
  }
  return value;
}

PARARUBY_INLINE Real in_base_2(Pair a) {
  return rounded(a * pair(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56));
}
PARARUBY_INLINE Real in_base_10(Pair a) {
  return rounded(a * pair(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57));
}

PARARUBY_MATH Real log(Real x) { return logarithm<rounded>(x); }
PARARUBY_MATH Real log2(Real x) { return logarithm<in_base_2>(x); }
PARARUBY_MATH Real log10(Real x) { return logarithm<in_base_10>(x); }

// log(x * 2^twos), for a normalised x. It passes on Infinity and NaN.
PARARUBY_INLINE Real log_of_pair(Pair x, Real twos) {
  const Split parts = split_normal(x.high);
  const Real low = x.low * power_of_two(-at_most(parts.exponent, 1000));
  const Pair f = ordered_sum(parts.fraction - 1, select(is_below(x.high, 0x1p200), low, real(0)));
  const Pair value = log_near_one(parts.exponent + twos, f.high);
  return select(is_below(x.high, infinity()), value.high + (value.low + f.low / (f.high + 1)),
                x.high);
}

PARARUBY_MATH Real log1p(Real x) {
  const Real value = log_of_pair(exact_sum(real(1), x), real(0));
  return select(is_above(x, -1), select(is_below(absolute(x), 0x1p-54), x, value),
                select(equal(x, real(-1)), real(-infinity()), real(plain_nan())));
}

// log(a + sqrt(a^2 + one)). Where the square could overflow, that is log(2 * a).
PARARUBY_INLINE Real inverse_hyperbolic(Real a, Float64 one) {
  const Truth is_large = is_above(a, 0x1p40);
  const Pair sum = normalised(root(normalised(exact_product(a, a) + real(one))) + a);
  return log_of_pair(choose(is_large, {a, real(0)}, sum), select(is_large, real(1), real(0)));
}

PARARUBY_MATH Real asinh(Real x) { return odd_function(x, inverse_hyperbolic(absolute(x), 1)); }

PARARUBY_MATH Real acosh(Real x) {
  return select(is_above(x, 0x1.fffffffffffffp-1), inverse_hyperbolic(x, -1), real(plain_nan()));
}

PARARUBY_MATH Real atanh(Real x) {
  const Real a = absolute(x);
  const Pair ratio = normalised(ordered_sum(real(1), a) / ordered_sum(real(1), -a));
  return odd_function(x, select(is_below(a, 1), 0.5 * log_of_pair(ratio, real(0)),
                                select(equal(a, real(1)), real(infinity()), real(plain_nan()))));
}

}  // namespace pararuby::kernels::math
