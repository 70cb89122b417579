// What the generated Math functions need beyond CUDA's own C library.
#pragma once

#include "kernels/scalar.h"

namespace pararuby::kernels {

template <auto kFunction, class... Floats>
PARARUBY_INLINE Float64 math_of_one(Floats... operands) {
  return kFunction(operands...);
}

PARARUBY_INLINE Float64 scalb(Float64 a, Float64 exponent) {
  constexpr Float64 kBeyondAnyFloat = 4096;
  if (exponent != truncate(exponent)) return word_to_float64(kHighest);  // a NaN
  if (absolute(exponent) > kBeyondAnyFloat) exponent = ::copysign(kBeyondAnyFloat, exponent);
  return ::scalbn(a, static_cast<int>(exponent));
}

}  // namespace pararuby::kernels
