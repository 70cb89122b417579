// The operations of scalar.h on whole vectors. Include an instruction set's header first, or this
// one uses the portable layer.
//
// A lane that is not `active` may hold anything. It never traps or sends the others down a slow
// path, and its result is unspecified.
#pragma once

#ifndef PARARUBY_LANES
#include "kernels/cpu/portable.h"
#endif

namespace pararuby::kernels {

constexpr Mask kNoLanes{};
constexpr Mask kAllLanes = ~kNoLanes;

// The slow path of an operation that has no vector instruction.
template <class Result, auto kRule, class... Vectors>
__attribute__((noinline)) Result each_lane(Vectors... operands) {
  Result result{};
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) result[lane] = kRule(operands[lane]...);
  return result;
}

// For a rule whose name also has vector overloads.
using IntegerRule = Integer (*)(Integer, Integer);
using ModuloRule = Integer (*)(Integer, Integer, Integer, Integer);

// Hints for a loop that has only just enough registers. Clang would move arithmetic down past a
// branch, and either compiler would keep a mask there in place of what the loop carries.
#if defined(__clang__) && defined(__AVX2__)
#define PARARUBY_COMPUTE_HERE(vector) asm volatile("" : : "v"(vector))
#else
#define PARARUBY_COMPUTE_HERE(vector)
#endif
#if PARARUBY_LANES == 4
#define PARARUBY_SELDOM_READ volatile
#else
#define PARARUBY_SELDOM_READ const
#endif

#define PARARUBY_ALL_ACTIVE(condition) __builtin_expect(!any(active & ~(condition)), 1)

PARARUBY_INLINE Integers to_word(Float64s a) { return Integers(a); }
PARARUBY_INLINE Float64s word_to_float64(Integers a) { return Float64s(a); }
PARARUBY_INLINE Mask nonzero(Integers a) { return ~equal(a, Integers{}); }
PARARUBY_INLINE Integers bool_to_integer(Mask a) { return select(a, Integers{} + 1, Integers{}); }

PARARUBY_INLINE Float32s narrow(Float64s a) { return __builtin_convertvector(a, Float32s); }
PARARUBY_INLINE Float64s widen(Float32s a) {
#if defined(__AVX2__) && !defined(__clang__)
  Float64s wide;  // GCC would convert each half apart
  asm("vcvtps2pd %1, %0" : "=v"(wide) : "vm"(a));
  return wide;
#else
  return __builtin_convertvector(a, Float64s);
#endif
}

PARARUBY_INLINE Float64s select(Mask mask, Float64s a, Float64s b) {
  return Float64s(select(mask, Integers(a), Integers(b)));
}
PARARUBY_INLINE Float32s select(Mask mask, Float32s a, Float32s b) {
  return narrow(select(mask, widen(a), widen(b)));
}

PARARUBY_INLINE Mask less_equal(Integers a, Integers b) { return ~less(b, a); }
PARARUBY_INLINE Mask less_unsigned(Integers a, Integers b) {
  return less(a ^ kLowest, b ^ kLowest);
}

// Integer arithmetic. Kernels are compiled with -fwrapv, so the operators wrap.

PARARUBY_INLINE Mask add_overflows(Integers a, Integers b) {
  const Integers sum = a + b;
  return less((a ^ sum) & (b ^ sum), Integers{});
}

PARARUBY_INLINE Mask subtract_overflows(Integers a, Integers b) {
  return less((a ^ b) & (a ^ (a - b)), Integers{});
}

// Whether no bit of a is set from `bits` up.
PARARUBY_INLINE Mask fits_bits(Integers a, int bits) {
  return equal(Integers(Unsigneds(a) >> bits), Integers{});
}

// Whether any lane has that bit or a higher one.
template <int kBit>
PARARUBY_INLINE bool reach_bit(Integers a) {
  return any(~fits_bits(a, kBit));
}

PARARUBY_INLINE Integers shift_left(Integers a, Integer count) {
  return Unsigned(count) < 64 ? a << count : Integers{};
}
PARARUBY_INLINE Integers shift_right(Integers a, Integer count) {
  return a >> (Unsigned(count) < 64 ? count : 63);
}
PARARUBY_INLINE Integers shift_right_unsigned(Integers a, Integer count) {
  return Unsigned(count) < 64 ? Integers(Unsigneds(a) >> count) : Integers{};
}

PARARUBY_INLINE Integers shift_left(Integers a, Integers count) {
  return select(fits_bits(count, 6), a << (count & 63), Integers{});
}
PARARUBY_INLINE Integers shift_right(Integers a, Integers count) {
  return a >> select(fits_bits(count, 6), count, Integers{} + 63);
}
PARARUBY_INLINE Integers shift_right_unsigned(Integers a, Integers count) {
  return select(fits_bits(count, 6), Integers(Unsigneds(a) >> Unsigneds(count & 63)), Integers{});
}

PARARUBY_INLINE Integers wrap_index(Integers index, Integers length) {
  return select(less(index, Integers{}), index + length, index);
}

// Floats.

PARARUBY_INLINE Float64s absolute(Float64s a) { return Float64s(Integers(a) & kHighest); }
PARARUBY_INLINE Float64s ceiling(Float64s a) { return -floor(-a); }

PARARUBY_INLINE Float64s float_modulo(Float64s a, Float64s b, Mask active) {
  const Float64s dividend = absolute(a);
  const Float64s divisor = absolute(b);
  const Float64s quotient = truncate(dividend / divisor);
  if (PARARUBY_ALL_ACTIVE(less(quotient, spread(0x1p52)) & less(divisor, spread(0x1p1023)))) {
    // The quotient is right or one too large, and either way this difference is exact.
    Float64s remainder = multiply_add(-quotient, divisor, dividend);
    remainder = select(less(remainder, Float64s{}), remainder + divisor, remainder);
    remainder = Float64s(Integers(remainder) | (Integers(a) & kLowest));
    return select(less(b * remainder, Float64s{}), remainder + b, remainder);
  }
  return each_lane<Float64s, static_cast<Float64 (*)(Float64, Float64)>(float_modulo)>(a, b);
}

// Conversions. An integer is small if it lies in -2^51...2^51. Added to this constant, it is
// exactly the low bits of the sum.
constexpr Float64 kSmallBias = 0x1.8p52;
constexpr Integer kSmallBiasBits = 0x4338000000000000;
constexpr Integer kSmallLimit = 1L << 51;

PARARUBY_INLINE Float64s small_to_float64(Integers a) {
  if constexpr (kConvertsIntegers) return __builtin_convertvector(a, Float64s);
  return Float64s(a + kSmallBiasBits) - kSmallBias;
}

PARARUBY_INLINE Integers small_whole_to_integer(Float64s a) {
  return Integers(a + kSmallBias) - kSmallBiasBits;
}

// Converts each half of the unsigned a exactly, so that only the last addition rounds.
PARARUBY_INLINE Float64s offset_to_float64(Integers a, Float64 offset) {
  const auto high = Float64s(Integers(Unsigneds(a) >> 32) | 0x4530000000000000);  // plus 2^84
  const auto low = Float64s((a & 0xffffffff) | 0x4330000000000000);               // plus 2^52
  return (high - (0x1p84 + 0x1p52 - offset)) + low;
}

PARARUBY_INLINE Float64s to_float64(Integers a) {
  if constexpr (kConvertsIntegers) return __builtin_convertvector(a, Float64s);
  return offset_to_float64(a ^ kLowest, -0x1p63);
}

PARARUBY_INLINE Float64s unsigned_to_float64(Integers a) { return offset_to_float64(a, 0); }

// Going through a float64 would round a large integer twice.
PARARUBY_INLINE Float32s to_float32(Integers a, Mask active) {
  if (PARARUBY_ALL_ACTIVE(fits_bits(a + kSmallLimit, 52))) return narrow(small_to_float64(a));
  return each_lane<Float32s, static_cast<Float32 (*)(Integer)>(to_float32)>(a);
}

PARARUBY_INLINE Float32s unsigned_to_float32(Integers a, Mask active) {
  if (PARARUBY_ALL_ACTIVE(fits_bits(a, 51))) return narrow(small_to_float64(a));
  return each_lane<Float32s, static_cast<Float32 (*)(Integer)>(unsigned_to_float32)>(a);
}

PARARUBY_INLINE Mask fits_integer(Float64s a) {
  return less_equal(spread(-0x1p63), a) & less(a, spread(0x1p63));
}

PARARUBY_INLINE Mask is_small(Float64s a) { return less(absolute(a), spread(0x1p51)); }
PARARUBY_INLINE Integers small_to_integer(Float64s a) {
  return small_whole_to_integer(truncate(a));
}

PARARUBY_INLINE Integers to_integer(Float64s a, Mask active) {
  if constexpr (kConvertsIntegers) {
    return __builtin_convertvector(select(fits_integer(a), a, Float64s{}), Integers);
  }
  if (PARARUBY_ALL_ACTIVE(is_small(a))) return small_to_integer(a);
  // In two exact halves. A call here would make the loop around it keep its values in memory.
  const Float64s whole = truncate(select(fits_integer(a), a, Float64s{}));
  const Float64s high = floor(whole * 0x1p-32);
  return (small_whole_to_integer(high) << 32) + small_whole_to_integer(whole - high * 0x1p32);
}

// Reads the exponent of whichever half has the highest set bit.
PARARUBY_INLINE Integers bit_length(Integers a) {
  const auto high = Integers(Unsigneds(a) >> 32);
  const Mask is_short = equal(high, Integers{});
  const auto exponent =
      Integers(Unsigneds(small_to_float64(select(is_short, a, high)) + 0.5) >> 52);
  return select(is_short, exponent - 1022, exponent - (1022 - 32));
}

// Division. For small operands the rounded float quotient never crosses a whole number, so its
// floor is exact. The divisor of these two must not be 0.

PARARUBY_INLINE Integers divide_small(Integers a, Integers b) {
  return small_whole_to_integer(floor(small_to_float64(a) / small_to_float64(b)));
}

PARARUBY_INLINE Integers modulo_small(Integers a, Integers b) {
  const Float64s dividend = small_to_float64(a);
  const Float64s divisor = small_to_float64(b);
  return small_whole_to_integer(dividend - floor(dividend / divisor) * divisor);
}

PARARUBY_INLINE Mask divides_small(Integers a, Integers b) {
  return fits_bits((a + kSmallLimit) | (b + kSmallLimit), 52) & nonzero(b);
}

struct Division {
  Integers quotient;
  Integers remainder;
};

// Long division in two digits of 32 bits, of any a by a small, positive b. `high` is a's first
// digit. The second quotient is off by one at most, which its remainder shows.
PARARUBY_INLINE Division divide_long(Integers high, Integers a, Integers b) {
  const Float64s divisor = small_to_float64(b);
  const Float64s first = floor(small_to_float64(high) / divisor);
  const Float64s left = small_to_float64(high) - first * divisor;
  const Float64s second = floor((left * 0x1p32 + small_to_float64(a & 0xffffffff)) / divisor);
  const Integers quotient = (small_whole_to_integer(first) << 32) + small_whole_to_integer(second);
  const Integers remainder = a - quotient * b;
  const Mask is_over = less(remainder, Integers{});
  const Mask is_under = ~less(remainder, b);
  return {quotient + bool_to_integer(is_under) - bool_to_integer(is_over),
          select(is_under, remainder - b, select(is_over, remainder + b, remainder))};
}

// These four are for a group that has not passed the test for the two above.
template <bool kIsSigned, bool kGivesQuotient, IntegerRule kRule>
__attribute__((noinline)) Integers divide_any(Integers a, Integers b, Mask active) {
  if (kIsSigned && !any(active & ~divides_small(a, b))) {
    return kGivesQuotient ? divide_small(a, b) : modulo_small(a, b);
  }
  if (any(active & ~fits_bits(b - 1, 51))) return each_lane<Integers, kRule>(a, b);
  const Division division = divide_long(kIsSigned ? a >> 32 : Integers(Unsigneds(a) >> 32), a, b);
  return kGivesQuotient ? division.quotient : division.remainder;
}

PARARUBY_INLINE Integers divide(Integers a, Integers b, Mask active) {
  return divide_any<true, true, divide>(a, b, active);
}

PARARUBY_INLINE Integers modulo(Integers a, Integers b, Mask active) {
  return divide_any<true, false, modulo>(a, b, active);
}

PARARUBY_INLINE Integers divide_unsigned(Integers a, Integers b, Mask active) {
  return divide_any<false, true, divide_unsigned>(a, b, active);
}

PARARUBY_INLINE Integers modulo_unsigned(Integers a, Integers b, Mask active) {
  return divide_any<false, false, modulo_unsigned>(a, b, active);
}

PARARUBY_INLINE Integer product_overflow_flag(Integer a, Integer b) {
  return bool_to_integer(multiply_overflows(a, b));
}

// The product of the floats settles all but what lies near the limit.
inline __attribute__((noinline)) Mask large_product_overflows(Integers a, Integers b, Mask active) {
  const Mask fits = less(absolute(to_float64(a) * to_float64(b)), spread(0x1.fp62));
  if (!any(active & ~fits)) return kNoLanes;
  return nonzero(each_lane<Integers, product_overflow_flag>(a, b));
}

PARARUBY_INLINE Mask multiply_overflows(Integers a, Integers b, Mask active) {
  if (PARARUBY_ALL_ACTIVE(fits_bits((a + (1L << 31)) | (b + (1L << 31)), 32))) return kNoLanes;
  return large_product_overflows(a, b, active);
}

// A float quotient below 2^50 is off by one at most, so the remainder that goes with it is small.
// Fused operations give that exactly, as do products that wrap.
template <ModuloRule kRule>
PARARUBY_INLINE Integers multiply_modulo_by(Integers a, Integers b, Integers c, Integers d,
                                            Mask active) {
  const Float64s x = small_to_float64(a);
  const Float64s y = small_to_float64(b);
  const Float64s addend = small_to_float64(c);
  const Float64s divisor = small_to_float64(d);
  const Float64s product = x * y;
  const Float64s quotient = floor((product + addend) / divisor);
  if (PARARUBY_ALL_ACTIVE(fits_bits(a | b | c | d, 50) & less(quotient, spread(0x1p50)))) {
#ifdef __FMA__
    const Integers remainder = small_whole_to_integer(multiply_add(-quotient, divisor, product) +
                                                      (multiply_add(x, y, -product) + addend));
#else
    const Integers remainder = a * b + c - small_whole_to_integer(quotient) * d;
#endif
    return select(less(remainder, d), wrap_index(remainder, d), remainder - d);
  }
  return each_lane<Integers, kRule>(a, b, c, d);
}

PARARUBY_INLINE Integers multiply_modulo(Integers a, Integers b, Integers c, Integers d,
                                         Mask active) {
  return multiply_modulo_by<multiply_modulo>(a, b, c, d, active);
}

PARARUBY_INLINE Integers multiply_modulo_unsigned(Integers a, Integers b, Integers c, Integers d,
                                                  Mask active) {
  return multiply_modulo_by<multiply_modulo_unsigned>(a, b, c, d, active);
}

// The functions of kernels/math take only vectors here.
template <auto kFunction, class... Floats>
PARARUBY_INLINE Float64 math_of_one(Floats... operands) {
  return kFunction(spread(operands)...)[0];
}

// Keeps what idle lanes hold from sending a Math function down its path for special cases.
PARARUBY_INLINE Float64s ordinary(Float64s a, Mask active) {
  return select(active, a, spread(0.5));
}

}  // namespace pararuby::kernels
