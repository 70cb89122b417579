// The power of any base.
#pragma once

#include "kernels/math/exponential.h"
#include "kernels/math/logarithm.h"

namespace pararuby::kernels::math {

PARARUBY_MATH Real pow(Real x, Real y) {
  // Beyond this exponent every base but 1 and -1 gives 0 or Infinity.
  const Real value = precise_exp(precise_log(x) * within(y, 0x1p64));
  if (PARARUBY_UNLIKELY(any(invert(is_normal_and_positive(x)) | is_nan(y)))) {
    const Truth is_zero = equal(x, real(0));
    const Truth is_limit = is_zero | equal(absolute(x), real(infinity()));
    const Real limit = select(is_zero ^ is_below(y, 0), real(0), real(infinity()));
    const Real size = select(is_limit, limit, value);
    const Truth is_whole = equal(y, truncate(y));
    const Truth is_odd = is_whole & invert(equal(y * 0.5, truncate(y * 0.5)));
    const Truth has_none = is_nan(x) | is_nan(y) | (is_below(x, 0) & invert(is_limit | is_whole));
    return select(
        equal(x, real(1)) | equal(y, real(0)), real(1),
        select(has_none, real(plain_nan()), select(is_odd, flip(size, to_word(x)), size)));
  }
  return value;
}

}  // namespace pararuby::kernels::math
