// The angles of sines, cosines and tangents.
#pragma once

#include "kernels/math/real.h"

namespace pararuby::kernels::math {

// (atan(t) - t) / t^3, in t^2, for |t| up to tan(pi / 8).
constexpr Float64 kArctangentTail[]{
    -0.3333333333333333,   0.199999999999998,   -0.14285714285659326,  0.11111111105106705,
    -0.09090908751076636,  0.0769229630497447,  -0.06666423628069258,  0.058789145444006215,
    -0.052303478730160745, 0.04551108126325172, -0.034558092551413795, 0.01627194475162406};
constexpr Float64 kTangentOfSixteenth = 0.41421356237309503;

// The angle of the point (x, y), or of (-x, y) if the highest bit of `sign` is set. Neither is
// negative. The point is first turned back by the nearest number of eighths of a turn.
PARARUBY_INLINE Real direction(Pair y, Pair x, Bits sign) {
  const Real along = select(less(x.high, y.high * kTangentOfSixteenth), real(0), real(1));
  const Real across = select(less(y.high, x.high * kTangentOfSixteenth), real(0), real(1));
  const Pair t = (Pair{y.high * along, y.low * along} + Pair{x.high * -across, x.low * -across}) /
                 (Pair{x.high * along, x.low * along} + Pair{y.high * across, y.low * across});
  const Real near = rounded(t);
  const Real square = near * near;
  const Real tail = multiply_add(square * near, polynomial(square, kArctangentTail), t.low);
  const Real eighths = 2 + flip(across - along - 1, sign);
  // The first part of pi / 4 has 50 bits, so its product is exact.
  const Pair sum = ordered_sum(eighths * 0x1.921fb54442d18p-1, flip(t.high, sign));
  return sum.high +
         (multiply_add(eighths, real(0x1.1a62633145c07p-55), sum.low) + flip(tail, sign));
}

PARARUBY_INLINE Pair size_of(Real a) { return {absolute(a), real(0)}; }

// The other side of a right triangle whose hypotenuse is 1.
PARARUBY_INLINE Pair other_side(Real a) { return root(normalised(-exact_product(a, a) + real(1))); }

PARARUBY_MATH Real asin(Real x) {
  return odd_function(x, direction(size_of(x), other_side(x), Bits{}));
}

PARARUBY_MATH Real acos(Real x) {
  return with_plain_nan(direction(other_side(x), size_of(x), to_word(x)));
}

PARARUBY_MATH Real atan(Real x) {
  return odd_function(x, direction(size_of(within(x, 0x1p100)), pair(1), Bits{}));
}

PARARUBY_MATH Real atan2(Real y, Real x) {
  // Scaling keeps the division's steps from overflowing and from losing digits to underflow.
  // Infinity becomes 1, and any finite number beside it 0.
  const Real sum = absolute(x) + absolute(y);
  const Real factor =
      select(is_below(sum, 0x1p700), real(0x1p200),
             select(equal(absolute(x), real(infinity())) | equal(absolute(y), real(infinity())),
                    real(0), real(0x1p-200)));
  const auto scaled = [&](Real a) {
    return size_of(select(equal(absolute(a), real(infinity())), real(1), a * factor));
  };
  const Pair run = choose(equal(sum, real(0)), pair(1), scaled(x));
  return with_plain_nan(flip(direction(scaled(y), run, to_word(x)), to_word(y)));
}

}  // namespace pararuby::kernels::math
