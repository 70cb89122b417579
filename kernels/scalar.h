// The meaning of each IR operation on one value, as kernel.proto gives it. Every function is
// defined for all operands. Vector lanes and other devices must agree with these to the bit.
#pragma once

#ifndef PARARUBY_INLINE
#define PARARUBY_INLINE inline __attribute__((always_inline))
#endif

// NVRTC declares the C library's functions by itself, and lacks most of GCC's built-in ones.
#ifdef __CUDACC_RTC__
#define PARARUBY_LIBM(name) ::name
#define PARARUBY_LEADING_ZEROS __clzll
#else
#define PARARUBY_LIBM(name) __builtin_##name
#define PARARUBY_LEADING_ZEROS __builtin_clzl
#endif

#define PARARUBY_UNLIKELY(condition) __builtin_expect(condition, 0)

namespace pararuby::kernels {

using Integer = long;
using Unsigned = unsigned long;
using Float32 = float;
using Float64 = double;
static_assert(sizeof(Integer) == 8);

constexpr Integer kHighest = 0x7fffffffffffffff;
constexpr Integer kLowest = -kHighest - 1;

template <class To, class From>
PARARUBY_INLINE To bit_cast(const From& from) {
#ifdef __CUDACC_RTC__  // the early releases of CUDA 12 lack the built-in function
  const union {
    From from;
    To to;
  } both{from};
  return both.to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

// A word is any value in 64 bits, encoded like a CONSTANT's immediate.
PARARUBY_INLINE Integer to_word(Float64 a) { return bit_cast<Integer>(a); }
PARARUBY_INLINE Float64 word_to_float64(Integer a) { return bit_cast<Float64>(a); }
PARARUBY_INLINE Integer bool_to_integer(bool a) { return a ? 1 : 0; }
PARARUBY_INLINE bool nonzero(Integer a) { return a != 0; }

template <class T>
PARARUBY_INLINE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

PARARUBY_INLINE bool less_unsigned(Integer a, Integer b) { return Unsigned(a) < Unsigned(b); }

PARARUBY_INLINE Integer wrapping_add(Integer a, Integer b) { return Integer(Unsigned(a) + b); }
PARARUBY_INLINE Integer wrapping_subtract(Integer a, Integer b) { return Integer(Unsigned(a) - b); }
PARARUBY_INLINE Integer wrapping_multiply(Integer a, Integer b) { return Integer(Unsigned(a) * b); }

PARARUBY_INLINE bool add_overflows(Integer a, Integer b) {
  const Integer sum = wrapping_add(a, b);
  return ((a ^ sum) & (b ^ sum)) < 0;
}

PARARUBY_INLINE bool subtract_overflows(Integer a, Integer b) {
  return ((a ^ b) & (a ^ wrapping_subtract(a, b))) < 0;
}

PARARUBY_INLINE bool multiply_overflows(Integer a, Integer b) {
#ifdef __CUDACC_RTC__
  return __int128(a) * b != wrapping_multiply(a, b);
#else
  return __builtin_mul_overflow(a, b, &a);
#endif
}

PARARUBY_INLINE Integer shift_left(Integer a, Integer count) {
  return Unsigned(count) < 64 ? Integer(Unsigned(a) << count) : 0;
}

PARARUBY_INLINE Integer shift_right(Integer a, Integer count) {
  return a >> (Unsigned(count) < 64 ? count : 63);
}

PARARUBY_INLINE Integer shift_right_unsigned(Integer a, Integer count) {
  return Unsigned(count) < 64 ? Integer(Unsigned(a) >> count) : 0;
}

PARARUBY_INLINE Integer divide(Integer a, Integer b) {
  if (b == 0) return 0;
  if (b == -1) return wrapping_subtract(0, a);  // the processor traps on kLowest / -1
  return a / b - (a % b != 0 && (a ^ b) < 0 ? 1 : 0);
}

PARARUBY_INLINE Integer with_sign_of_divisor(Integer remainder, Integer divisor) {
  return remainder != 0 && (remainder ^ divisor) < 0 ? remainder + divisor : remainder;
}

PARARUBY_INLINE Integer modulo(Integer a, Integer b) {
  return b == 0 || b == -1 ? 0 : with_sign_of_divisor(a % b, b);
}

PARARUBY_INLINE Integer divide_unsigned(Integer a, Integer b) {
  return b == 0 ? 0 : Integer(Unsigned(a) / Unsigned(b));
}

PARARUBY_INLINE Integer modulo_unsigned(Integer a, Integer b) {
  return b == 0 ? 0 : Integer(Unsigned(a) % Unsigned(b));
}

// Dividing 128 bits is a long routine on a GPU, slow to run and to compile. So there is one copy
// of it, for the totals that need it.
inline __attribute__((noinline)) Integer wide_modulo(__int128 total, Integer d) {
  return d == 0 ? 0 : with_sign_of_divisor(Integer(total % d), d);
}

inline __attribute__((noinline)) Integer wide_modulo_unsigned(unsigned __int128 total, Integer d) {
  return d == 0 ? 0 : Integer(total % Unsigned(d));
}

PARARUBY_INLINE Integer multiply_modulo(Integer a, Integer b, Integer c, Integer d) {
  const __int128 total = __int128(a) * b + c;
  if (PARARUBY_UNLIKELY(total != Integer(total))) return wide_modulo(total, d);
  // In one word, a constant factor can become shifts.
  return modulo(Integer(Unsigned(a) * Unsigned(b) + Unsigned(c)), d);
}

PARARUBY_INLINE Integer multiply_modulo_unsigned(Integer a, Integer b, Integer c, Integer d) {
  const auto total = static_cast<unsigned __int128>(Unsigned(a)) * Unsigned(b) + Unsigned(c);
  if (PARARUBY_UNLIKELY(total != Unsigned(total))) return wide_modulo_unsigned(total, d);
  return modulo_unsigned(Integer(total), d);
}

PARARUBY_INLINE Integer bit_length(Integer a) {
  return a == 0 ? 0 : 64 - PARARUBY_LEADING_ZEROS(a);
}

PARARUBY_INLINE Float64 absolute(Float64 a) { return PARARUBY_LIBM(fabs)(a); }
PARARUBY_INLINE Float64 square_root(Float64 a) { return PARARUBY_LIBM(sqrt)(a); }
PARARUBY_INLINE Float64 floor(Float64 a) { return PARARUBY_LIBM(floor)(a); }
PARARUBY_INLINE Float64 ceiling(Float64 a) { return PARARUBY_LIBM(ceil)(a); }
PARARUBY_INLINE Float64 truncate(Float64 a) { return PARARUBY_LIBM(trunc)(a); }

PARARUBY_INLINE Float32 absolute(Float32 a) { return PARARUBY_LIBM(fabsf)(a); }
PARARUBY_INLINE Float32 square_root(Float32 a) { return PARARUBY_LIBM(sqrtf)(a); }
PARARUBY_INLINE Float32 floor(Float32 a) { return PARARUBY_LIBM(floorf)(a); }
PARARUBY_INLINE Float32 ceiling(Float32 a) { return PARARUBY_LIBM(ceilf)(a); }
PARARUBY_INLINE Float32 truncate(Float32 a) { return PARARUBY_LIBM(truncf)(a); }

// Ruby compares the signs by a product, so a remainder is left alone where that underflows.
PARARUBY_INLINE Float64 float_modulo(Float64 a, Float64 b) {
  const Float64 remainder = PARARUBY_LIBM(fmod)(a, b);
  return b * remainder < 0 ? remainder + b : remainder;
}

PARARUBY_INLINE Float64 widen(Float32 a) { return a; }
PARARUBY_INLINE Float32 narrow(Float64 a) { return Float32(a); }
PARARUBY_INLINE Float64 to_float64(Integer a) { return Float64(a); }
PARARUBY_INLINE Float32 to_float32(Integer a) { return Float32(a); }
PARARUBY_INLINE Float64 unsigned_to_float64(Integer a) { return Float64(Unsigned(a)); }
PARARUBY_INLINE Float32 unsigned_to_float32(Integer a) { return Float32(Unsigned(a)); }

PARARUBY_INLINE bool fits_integer(Float64 a) { return a >= -0x1p63 && a < 0x1p63; }
PARARUBY_INLINE Integer to_integer(Float64 a) { return fits_integer(a) ? Integer(a) : 0; }
PARARUBY_INLINE bool fits_integer(Float32 a) { return a >= -0x1p63F && a < 0x1p63F; }
PARARUBY_INLINE Integer to_integer(Float32 a) { return fits_integer(a) ? Integer(a) : 0; }

PARARUBY_INLINE Integer wrap_index(Integer index, Integer length) {
  return index < 0 ? wrapping_add(index, length) : index;
}

}  // namespace pararuby::kernels
