// The error function and its complement.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// erf(x) / x - 1, in x^2, for |x| up to 1.
constexpr Float64 kErfTail[]{
    0.1283791670955126,      -0.3761263890318375,     0.11283791670954879,
    -0.026866170645076792,   0.0052239776248180145,   -0.000854832698083379,
    0.0001205533111164271,   -1.4925595266831182e-05, 1.6461000484121368e-06,
    -1.6350312701054695e-07, 1.4659775274047436e-08,  -1.1372848856791674e-09,
    5.957176147748911e-11};

// erfc(a) is e^(-a^2) / (1 + a * (sqrt(pi) - N(a) / D(a))). The ratio is a least-squares fit of
// that, to 58 bits, from 0 to where erfc underflows.
constexpr Float64 kErfcNumerator[]{
    0.6440746838100035,     1.247110274943838,     1.200271371104647,    0.7377514851831061,
    0.31600578298185467,    0.09737919156984073,   0.021572286829825434, 0.003321429402122616,
    0.00032463789623965683, 1.5545784688210996e-05};
constexpr Float64 kErfcDenominator[]{1.0,
                                     2.3605178993923706,
                                     2.7596949124494965,
                                     2.066249405146761,
                                     1.0872761628082346,
                                     0.41831776001277726,
                                     0.11902920727843251,
                                     0.024767840374016938,
                                     0.003621341878554938,
                                     0.00033841498919229594,
                                     1.5545784688315543e-05};
constexpr Float64 kRootOfPi = 0x1.c5bf891b4ef6bp+0;
constexpr Float64 kErfcUnderflow = 27.3;

// e^r is (E + r * O) / (E - r * O), where E and O are in r^2: a least-squares fit, to 59 bits, for
// |r| up to ln(2) / 2. It shares the one division, so it costs less than exp does.
constexpr Float64 kEvenPart[]{1.0, 0.11110798004762441, 0.0009917504268997573};
constexpr Float64 kOddPart[]{0.5, 0.01388732335714669, 3.3042711388515674e-05};

// erfc(|x|).
PARARUBY_INLINE Real upper_tail(Real x) {
  const Real a = at_most(absolute(x), kErfcUnderflow);
  const Real twos = multiply_add(a * a, real(-0x1.71547652b82fep+0), real(kRounder)) - kRounder;
  const Real r = multiply_add(twos, real(-kShortLn2[1]), multiply_add(-a, a, twos * -kShortLn2[0]));
  const Real even = polynomial(r * r, kEvenPart);
  const Real odd = polynomial(r * r, kOddPart);
  const Real denominator = polynomial(a, kErfcDenominator);
  const Real divisor = multiply_add(multiply_add(a, real(kRootOfPi), real(1)), denominator,
                                    -a * polynomial(a, kErfcNumerator));
  // The power of two may be below the normal range, so each side of the division takes a part.
  return multiply_add(r, odd, even) * power_of_two(twos + 100) * denominator /
         (multiply_add(-r, odd, even) * 0x1p100 * divisor);
}

PARARUBY_MATH Real erfc(Real x) {
  const Real tail = upper_tail(x);
  return with_plain_nan(select(is_below(x, 0), 2 - tail, tail));
}

PARARUBY_MATH Real erf(Real x) {
  const Truth is_central = is_below(absolute(x), 1);
  const Real central = multiply_add(x, polynomial(x * x, kErfTail), x);
  if (!any(invert(is_central))) return central;
  return select(is_central, central, with_plain_nan(flip(1 - upper_tail(x), to_word(x))));
}

}  // namespace pararuby::kernels::math
