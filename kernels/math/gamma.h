// The gamma function and its logarithm.
#pragma once

#include "kernels/math/circular.h"
#include "kernels/math/exponential.h"
#include "kernels/math/logarithm.h"

namespace pararuby::kernels::math {

// The terms of Stirling's series after 1 / (12 * z), times z^3, in 1 / z^2.
constexpr Float64 kStirlingTail[]{-1.0 / 360,       1.0 / 1260,       -1.0 / 1680,
                                  1.0 / 1188,       -691.0 / 360360,  1.0 / 156,
                                  -3617.0 / 122400, 43867.0 / 244188, -174611.0 / 125400};
constexpr Float64 kLeastForStirling = 12;
constexpr Float64 kLeastForRecurrence = -20;

// lgamma(1 + t) / t and lgamma(2 + t) / t, for |t| up to 1 / 32.
constexpr Float64 kNearOne[]{-0.5772156649015329,  0.8224670334241132,   -0.4006856343865233,
                             0.27058080842777715,  -0.20738555109498175, 0.1695571770581768,
                             -0.14404970668769876, 0.1255094953228351,   -0.11155661997519313,
                             0.10030323517151676};
constexpr Float64 kNearTwo[]{0.42278433509846713,    0.3224670334241132,    -0.06735230105325007,
                             0.020580808427807715,   -0.007385550762558616, 0.002890510212135945,
                             -0.0011931898786931884, 0.0005098638314932452};

// Of |x|, for a normalised x.
inline __attribute__((noinline)) Pair precise_log_of_pair(Pair x) {
  const Pair value = precise_log(x.high);
  return {value.high, value.low + x.low / x.high};
}

// log(gamma(z)), as (z - 1/2) * (log(z) - 1) + (log(2 * pi) - 1) / 2 + the series.
PARARUBY_INLINE Pair stirling(Pair z) {
  const Pair leading = (precise_log_of_pair(z) + real(-1)) * (z + real(-0.5));
  const Real inverse = 1.0 / z.high;
  const Real square = inverse * inverse;
  return leading + pair(0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56) +
         pair(0x1.5555555555555p-4, 0x1.5555555555555p-58) / z +
         inverse * square * polynomial(square, kStirlingTail);
}

// log(|gamma(x)|), and a number with the sign of gamma(x). Neither holds at a pole.
struct Gamma {
  Pair logarithm;
  Real sign;
};

// A small x rises by gamma(x) = gamma(x + 1) / x. A very negative one is reflected by
// gamma(x) * gamma(-x) = -pi / (x * sin(pi * x)).
inline __attribute__((noinline)) Gamma signed_log_gamma(Real x) {
  const Truth is_reflected = is_below(x, kLeastForRecurrence);
  const Real start = select(is_reflected, -x, x);
  Pair z{start, real(0)};
  Pair divisor = pair(1);
  for (Float64 steps = 1; any(is_below(z.high, kLeastForStirling)); ++steps) {
    const Truth rises = is_below(z.high, kLeastForStirling);
    divisor = choose(rises, divisor * z, divisor);
    z = choose(rises, exact_sum(start, real(steps)), z);
  }
  Pair value = stirling(z);
  if (any(is_reflected)) {
    const Real halves = 2 * (x - 2 * truncate(x * 0.5));
    const Real quarters = halves + kRounder;
    const Angle angle{quarters, pair(kHalfPi[0], kHalfPi[1]) * (halves - (quarters - kRounder))};
    const Pair size =
        choose(has_odd_quarters(angle), near_cosine(angle.rest), near_sine(angle.rest));
    const Real factor = flip(start, shift_left(to_word(quarters), 62));
    divisor = choose(is_reflected, normalised(size) * factor / pair(2 * kHalfPi[0], 2 * kHalfPi[1]),
                     divisor);
    value = choose(is_reflected, -value, value);
  }
  return {value + -precise_log_of_pair(normalised(divisor)), divisor.high};
}

PARARUBY_INLINE Truth is_pole(Real x) { return is_below(x, 0) & equal(x, truncate(x)); }

PARARUBY_MATH Real tgamma(Real x) {
  const Gamma gamma = signed_log_gamma(at_most(x, 200));
  const Real value = flip(precise_exp(normalised(gamma.logarithm)), to_word(gamma.sign));
  return select(is_pole(x) | is_nan(x), real(plain_nan()),
                select(is_below(absolute(x), 0x1p-60), 1.0 / x, value));
}

PARARUBY_MATH Real lgamma(Real x) {
  Real value = rounded(signed_log_gamma(x).logarithm);
  // Near its zeros the difference of two logarithms has too few digits.
  value =
      select(is_below(absolute(x - 1), 0x1p-5), (x - 1) * polynomial(x - 1, kNearOne) + 0.0, value);
  value = select(is_below(absolute(x - 2), 0x1p-5), (x - 2) * polynomial(x - 2, kNearTwo), value);
  // For any number, a NaN here has come from an overflow.
  const Truth is_infinite = is_pole(x) | equal(x, real(0)) | is_nan(value);
  return select(is_nan(x), real(plain_nan()), select(is_infinite, real(infinity()), value));
}

}  // namespace pararuby::kernels::math
