// The arithmetic that generated functions need beyond scalar.h and kernels/math.
#pragma once

#include "kernels/scalar.h"

namespace pararuby::kernels {

template <auto kFunction, class... Floats>
PARARUBY_INLINE Float64 math_of_one(Floats... operands) {
  return kFunction(operands...);
}

// 0 only if it is in -2^kBits...2^kBits. Of a number that was widened, the second term drops out.
template <int kBits>
PARARUBY_INLINE unsigned excess_over(Integer a) {
  const auto low = static_cast<int>(a);
  return ((unsigned(low) + (1U << kBits)) & -(2U << kBits)) |
         (unsigned(a >> 32) ^ unsigned(low >> 31));
}

// With 32-bit operands, the total needs no more than 64.
template <class Narrow>
requires(sizeof(Narrow) == sizeof(int)) PARARUBY_INLINE Integer
    multiply_modulo(Narrow a, Narrow b, Narrow c, Narrow d) {
  return modulo(Integer{a} * b + c, d);
}

}  // namespace pararuby::kernels
