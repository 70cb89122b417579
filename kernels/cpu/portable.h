// The instruction-set layer in plain vector extensions, for SSE2, NEON and the like. avx2.h and
// avx512.h define the same functions, and everything else is built on them.
#pragma once

#include "kernels/cpu/vectors.h"

namespace pararuby::kernels {

// One bool per lane. It takes & | ^ and ~.
using Mask = Integers;

// Whether one instruction converts between 64-bit integers and floats.
constexpr bool kConvertsIntegers = false;

PARARUBY_INLINE Mask spread(bool a) { return spread(-Integer(a)); }
PARARUBY_INLINE bool any(Mask a) { return (a[0] | a[1]) != 0; }

PARARUBY_INLINE Mask equal(Integers a, Integers b) { return Mask(a == b); }
PARARUBY_INLINE Mask less(Integers a, Integers b) { return Mask(a < b); }
PARARUBY_INLINE Mask equal(Float64s a, Float64s b) { return Mask(a == b); }
PARARUBY_INLINE Mask less(Float64s a, Float64s b) { return Mask(a < b); }
PARARUBY_INLINE Mask less_equal(Float64s a, Float64s b) { return Mask(a <= b); }

PARARUBY_INLINE Integers select(Mask mask, Integers a, Integers b) {
  return (a & mask) | (b & ~mask);
}

// The full products of the lanes' low halves.
PARARUBY_INLINE Integers multiply_int32(Integers a, Integers b) {
  return (a << 32 >> 32) * (b << 32 >> 32);
}
PARARUBY_INLINE Integers multiply_uint32(Integers a, Integers b) {
  return Integers(Unsigneds(a & 0xffffffff) * Unsigneds(b & 0xffffffff));
}

PARARUBY_INLINE Float64s square_root(Float64s a) {
  return Float64s{square_root(a[0]), square_root(a[1])};
}
PARARUBY_INLINE Float64s floor(Float64s a) { return Float64s{floor(a[0]), floor(a[1])}; }
PARARUBY_INLINE Float64s truncate(Float64s a) { return Float64s{truncate(a[0]), truncate(a[1])}; }

// a * b + c, rounded once.
#if !defined(__x86_64__) || defined(__FMA__)
PARARUBY_INLINE Float64s multiply_add(Float64s a, Float64s b, Float64s c) {
  return Float64s{__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])};
}
#else
// With no such instruction the C library's fma is slow, so it is left the ends of the range. This
// is Boldo and Melquiond's method: the exact errors of the product and the sum are added with
// rounding to odd.
inline __attribute__((noinline, const)) Float64s multiply_add(Float64s a, Float64s b, Float64s c) {
  const Float64s a_wide = a * (0x1p27 + 1), a_high = a_wide - (a_wide - a), a_low = a - a_high;
  const Float64s b_wide = b * (0x1p27 + 1), b_high = b_wide - (b_wide - b), b_low = b - b_high;
  const Float64s product = a * b;
  const Float64s lost =
      (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low;
  const Float64s sum = product + c, from_c = sum - product;
  const Float64s dropped = (product - (sum - from_c)) + (c - from_c);
  const Float64s error = dropped + lost, from_lost = error - dropped;
  const Float64s rest = (dropped - (error - from_lost)) + (lost - from_lost);
  const Mask is_inexact = Mask(rest != 0);
  const Mask is_too_large = is_inexact & (Mask(rest < 0) ^ Mask(error < 0));
  // Subtracting keeps the sign of a sum that is zero.
  const Float64s result = sum - (0 - Float64s((Integers(error) + is_too_large) | (is_inexact & 1)));
  const Mask underflows =
      Mask(Float64s(Integers(product) & kHighest) < 0x1p-900) & Mask(a != 0) & Mask(b != 0);
  if (PARARUBY_UNLIKELY(any(underflows | Mask(result - result != 0)))) {
    return Float64s{__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])};
  }
  return result;
}
#endif

// Every other lane of a followed by b.
PARARUBY_INLINE Integers evens(Integers a, Integers b) { return PARARUBY_SHUFFLE(a, b, 0, 2); }
PARARUBY_INLINE Integers odds(Integers a, Integers b) { return PARARUBY_SHUFFLE(a, b, 1, 3); }

// Every fourth lane of the four in turn, from lane kFirst.
template <int kFirst>
PARARUBY_INLINE Integers fourths(Integers a, Integers b, Integers c, Integers d) {
  const Integers front = kFirst % 2 == 0 ? evens(a, b) : odds(a, b);
  const Integers back = kFirst % 2 == 0 ? evens(c, d) : odds(c, d);
  return kFirst < 2 ? evens(front, back) : odds(front, back);
}

// The two halves of a[0], b[0], a[1], b[1] and so on.
PARARUBY_INLINE Integers zip_low(Integers a, Integers b) { return PARARUBY_SHUFFLE(a, b, 0, 2); }
PARARUBY_INLINE Integers zip_high(Integers a, Integers b) { return PARARUBY_SHUFFLE(a, b, 1, 3); }

// Bit i tells whether lane i is set.
PARARUBY_INLINE unsigned lane_bits(Mask a) { return (a[0] & 1) | (a[1] & 2); }
PARARUBY_INLINE Integer count_lanes(unsigned bits) { return bits - bits / 2; }

// Moves those lanes to the front, in order. The others may then hold anything.
PARARUBY_INLINE Integers compress(Integers a, unsigned bits) {
  return select(spread(bits == 2), spread(a[1]), a);
}

// Stores past the cache where the processor can. Other threads see it only after a fence.
PARARUBY_INLINE void stream(Integers* to, Integers a) { *to = a; }

}  // namespace pararuby::kernels
