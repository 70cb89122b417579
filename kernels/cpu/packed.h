// Vectors of the native size whose lanes have 32, 16 or 8 bits, for functions whose values all fit.
// PARARUBY_USE_PACKED_LANES makes these names hide those of lanes.h in a scope.
#pragma once

#include "kernels/cpu/memory.h"

#ifndef PARARUBY_PACKED_BITS
#define PARARUBY_PACKED_BITS 32
#endif

#define PARARUBY_USE_PACKED_LANES                                                                  \
  using packed::Integers, packed::Float32s, packed::Mask, packed::kNoLanes, packed::kAllLanes,     \
      packed::spread, packed::any, packed::equal, packed::less, packed::less_equal,                \
      packed::less_unsigned, packed::select, packed::nonzero, packed::shift_left,                  \
      packed::shift_right, packed::divide_by, packed::modulo_by, packed::absolute,                 \
      packed::square_root, packed::to_float32, packed::ordinary, packed::in_float64, packed::load, \
      packed::load_part, packed::store, packed::lanes_from

namespace pararuby::kernels {

using FloatsRule = Float64s (*)(Float64s);

// The nearest number that a lane can hold and that is no less than a, and the nearest that is no
// more.
template <class Floats>
PARARUBY_INLINE auto held_above(Float64 a) {
  if constexpr (sizeof(Floats) > sizeof(Float64s)) {
    return a;
  } else {
    const Float32 nearest = narrow(a);
    if (!(nearest < a)) return nearest;
    return __builtin_bit_cast(Float32, __builtin_bit_cast(int, nearest) + (nearest < 0 ? -1 : 1));
  }
}
template <class Floats>
PARARUBY_INLINE auto held_below(Float64 a) {
  return -held_above<Floats>(-a);
}

namespace packed {

// What lanes.h has for one value stays visible.
using kernels::absolute, kernels::less_unsigned, kernels::nonzero, kernels::shift_left,
    kernels::shift_right, kernels::square_root, kernels::to_float32;

#if PARARUBY_PACKED_BITS == 8
using Lane = unsigned char;
using UnsignedLane = Lane;
#elif PARARUBY_PACKED_BITS == 16
using Lane = short;
using UnsignedLane = unsigned short;
#else
using Lane = int;
using UnsignedLane = unsigned;
#endif

constexpr int kCount = 8 * kLanes / sizeof(Lane);

template <class T>
struct __attribute__((packed)) Entries {
  using Vector __attribute__((vector_size(sizeof(T) * kCount))) = T;
  Vector vector;
};

using Integers = Entries<Lane>::Vector;
using Unsigneds = Entries<UnsignedLane>::Vector;
using Mask = Integers;
using Float32s __attribute__((vector_size(8 * kLanes))) = Float32;

constexpr Mask kNoLanes{};
constexpr Mask kAllLanes = ~kNoLanes;

PARARUBY_INLINE Integers spread(Integer a) { return Integers{} + Lane(a); }
PARARUBY_INLINE Mask spread(bool a) { return spread(-Integer(a)); }
PARARUBY_INLINE Float32s spread(Float32 a) {
  return Float32s{PARARUBY_IN_EVERY_LANE(a), PARARUBY_IN_EVERY_LANE(a)};
}

#if PARARUBY_LANES == 4 && defined(__AVX2__)
using Bytes __attribute__((vector_size(32))) = char;

// As in avx2.h, this keeps the logic on masks as it is written.
PARARUBY_INLINE Mask as_mask(Mask a) { return Mask(opaque(kernels::Mask(a))); }
PARARUBY_INLINE bool any(Mask a) { return __builtin_ia32_pmovmskb256(Bytes(a)) != 0; }

template <class Vector>
PARARUBY_INLINE Vector select(Mask mask, Vector a, Vector b) {
  asm("vpblendvb %3, %2, %1, %0" : "=x"(a) : "x"(b), "x"(a), "x"(mask));
  return a;
}
#else
PARARUBY_INLINE Mask as_mask(Mask a) { return a; }
PARARUBY_INLINE bool any(Mask a) { return kernels::any(nonzero(kernels::Integers(a))); }

template <class Vector>
PARARUBY_INLINE Vector select(Mask mask, Vector a, Vector b) {
  return Vector((Mask(a) & mask) | (Mask(b) & ~mask));
}
#endif

template <class Vector>
PARARUBY_INLINE Mask equal(Vector a, Vector b) {
  return as_mask(Mask(a == b));
}
template <class Vector>
PARARUBY_INLINE Mask less(Vector a, Vector b) {
  return as_mask(Mask(a < b));
}
template <class Vector>
PARARUBY_INLINE Mask less_equal(Vector a, Vector b) {
  return as_mask(Mask(a <= b));
}
PARARUBY_INLINE Mask less_unsigned(Integers a, Integers b) {
  return less(Unsigneds(a), Unsigneds(b));
}
PARARUBY_INLINE Mask nonzero(Integers a) { return ~equal(a, Integers{}); }
PARARUBY_INLINE Integers minimum(Integers a, Integers b) { return a < b ? a : b; }
PARARUBY_INLINE Integers maximum(Integers a, Integers b) { return a > b ? a : b; }

// For lanes of 8 bits.
PARARUBY_INLINE Integers add_saturating(Integers a, Integers b) {
#if PARARUBY_LANES == 4 && defined(__AVX2__)
  asm("vpaddusb %2, %1, %0" : "=x"(a) : "x"(a), "xm"(b));
  return a;
#else
  return a + minimum(b, ~a);
#endif
}

PARARUBY_INLINE Integers shift_left(Integers a, Integer count) {
  return a << Lane(count & (PARARUBY_PACKED_BITS - 1));
}
PARARUBY_INLINE Integers shift_right(Integers a, Integer count) {
  return a >> Lane(count & (PARARUBY_PACKED_BITS - 1));
}

// The compiler multiplies by a reciprocal. The floor of a negative quotient is ~(~a / b).
template <UnsignedLane kDivisor, bool kMayBeNegative>
PARARUBY_INLINE Integers divide_by(Integers a) {
  const Integers sign = kMayBeNegative ? a >> (PARARUBY_PACKED_BITS - 1) : Integers{};
  return Integers(Unsigneds(a ^ sign) / kDivisor) ^ sign;
}

template <UnsignedLane kDivisor, bool kMayBeNegative>
PARARUBY_INLINE Integers modulo_by(Integers a) {
  return a - divide_by<kDivisor, kMayBeNegative>(a) * Lane(kDivisor);
}

// Floats. Only lanes of 32 bits use these.

template <int... kLane>
PARARUBY_INLINE Float32s joined(kernels::Float32s low, kernels::Float32s high,
                                LaneList<kLane...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(low, high, kLane..., (kLanes + kLane)...);
#else
  return Float32s{low[kLane]..., high[kLane]...};
#endif
}

template <int kFirst, int... kLane>
PARARUBY_INLINE kernels::Float32s half(Float32s a, LaneList<kLane...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, a, (kFirst + kLane)...);
#else
  return kernels::Float32s{a[kFirst + kLane]...};
#endif
}

template <auto kRule, class... Vectors>
PARARUBY_INLINE Float32s in_float64(Vectors... operands) {
  return joined(narrow(kRule(widen(half<0>(operands, EveryLane{}))...)),
                narrow(kRule(widen(half<kLanes>(operands, EveryLane{}))...)), EveryLane{});
}

PARARUBY_INLINE Float32s absolute(Float32s a) { return Float32s(Doublewords(a) & 0x7fffffff); }

PARARUBY_INLINE Float32s square_root(Float32s a) {
#if PARARUBY_LANES == 4 && defined(__AVX2__)
  return __builtin_ia32_sqrtps256(a);
#elif PARARUBY_LANES == 8 && defined(__AVX__)
  return joined(__builtin_ia32_sqrtps256(half<0>(a, EveryLane{})),
                __builtin_ia32_sqrtps256(half<kLanes>(a, EveryLane{})), EveryLane{});
#else
  return in_float64<FloatsRule(kernels::square_root)>(a);
#endif
}

PARARUBY_INLINE Float32s to_float32(Integers a) {
  return __builtin_convertvector(Doublewords(a), Float32s);
}

PARARUBY_INLINE Float32s ordinary(Float32s a, Mask active) {
  return select(active, a, spread(0.5F));
}

// The float64s of a function that computes with some, as for a total. Any other function has only
// widened float32s, and holds them as Float32s.
struct Halves {
  kernels::Float64s low{}, high{};

  Halves() = default;
  PARARUBY_INLINE Halves(kernels::Float64s first, kernels::Float64s second)
      : low(first), high(second) {}
  // NOLINTBEGIN(google-explicit-constructor): a CONVERT is written as its operand.
  PARARUBY_INLINE Halves(Float32s a)
      : low(widen(half<0>(a, EveryLane{}))), high(widen(half<kLanes>(a, EveryLane{}))) {}
  PARARUBY_INLINE operator Float32s() const {
    return joined(narrow(low), narrow(high), EveryLane{});
  }
  // NOLINTEND(google-explicit-constructor)
};

PARARUBY_INLINE Halves spread(Float64 a) { return {kernels::spread(a), kernels::spread(a)}; }
PARARUBY_INLINE Halves operator+(Halves a, Halves b) { return {a.low + b.low, a.high + b.high}; }
PARARUBY_INLINE Halves operator-(Halves a, Halves b) { return {a.low - b.low, a.high - b.high}; }
PARARUBY_INLINE Halves operator*(Halves a, Halves b) { return {a.low * b.low, a.high * b.high}; }
PARARUBY_INLINE Halves operator/(Halves a, Halves b) { return {a.low / b.low, a.high / b.high}; }
PARARUBY_INLINE Halves absolute(Halves a) { return {absolute(a.low), absolute(a.high)}; }
PARARUBY_INLINE Halves square_root(Halves a) { return {square_root(a.low), square_root(a.high)}; }

PARARUBY_INLINE Halves select(Mask mask, Halves a, Halves b) {
  const Halves signs = to_float32(mask);
  const kernels::Float64s zero{};
  return {kernels::select(kernels::less(signs.low, zero), a.low, b.low),
          kernels::select(kernels::less(signs.high, zero), a.high, b.high)};
}

PARARUBY_INLINE Mask joined(kernels::Mask low, kernels::Mask high) {
  const kernels::Float64s one = kernels::spread(1.0), zero{};
  const Float32s truths = Halves(kernels::select(low, one, zero), kernels::select(high, one, zero));
  return less(Float32s{}, truths);
}
PARARUBY_INLINE Mask less(Halves a, Halves b) {
  return joined(kernels::less(a.low, b.low), kernels::less(a.high, b.high));
}
PARARUBY_INLINE Mask less_equal(Halves a, Halves b) {
  return joined(kernels::less_equal(a.low, b.low), kernels::less_equal(a.high, b.high));
}

// Memory. No entry is wider than a lane.

template <class T>
PARARUBY_INLINE Integers load(const T* from) {
  const auto& entries = *reinterpret_cast<const Entries<T>*>(from);
#if defined(__AVX2__) && !defined(__clang__)
  // GCC would widen in pieces.
  constexpr bool kSigned = T(-1) < 0;
  Integers wide;
  if constexpr (sizeof(T) == 1 && sizeof(Lane) == 2) {
    if constexpr (kSigned) asm("vpmovsxbw %1, %0" : "=v"(wide) : "m"(entries));
    if constexpr (!kSigned) asm("vpmovzxbw %1, %0" : "=v"(wide) : "m"(entries));
  } else if constexpr (sizeof(T) == 1) {
    if constexpr (kSigned) asm("vpmovsxbd %1, %0" : "=v"(wide) : "m"(entries));
    if constexpr (!kSigned) asm("vpmovzxbd %1, %0" : "=v"(wide) : "m"(entries));
  } else if constexpr (sizeof(T) < sizeof(Lane)) {
    if constexpr (kSigned) asm("vpmovsxwd %1, %0" : "=v"(wide) : "m"(entries));
    if constexpr (!kSigned) asm("vpmovzxwd %1, %0" : "=v"(wide) : "m"(entries));
  }
  if constexpr (sizeof(T) < sizeof(Lane)) return wide;
#endif
  return __builtin_convertvector(entries.vector, Integers);
}

PARARUBY_INLINE Float32s load(const Float32* from) {
  return Float32s(load(reinterpret_cast<const Lane*>(from)));
}

template <int kFirstLane, class T>
PARARUBY_INLINE auto load_part(const T* group) {
  if constexpr (kFirstLane * sizeof(T) % 64 == 0) fetch_ahead<1>(group + kFirstLane);
  return load(group + kFirstLane);
}

// GCC narrows well only by halves.
template <class T>
PARARUBY_INLINE void store(T* to, Integers a) {
  using Step = typename Entries<short>::Vector;
  using Narrow = typename Entries<T>::Vector;
  if constexpr (sizeof(T) == 1 && sizeof(Lane) == 4) {
    reinterpret_cast<Entries<T>*>(to)->vector =
        __builtin_convertvector(__builtin_convertvector(a, Step), Narrow);
  } else {
    reinterpret_cast<Entries<T>*>(to)->vector = __builtin_convertvector(a, Narrow);
  }
}

PARARUBY_INLINE void store(Float32* to, Float32s a) {
  store(reinterpret_cast<Lane*>(to), Integers(a));
}

// Each lane's distance from its group's first index. A short group repeats its `last`.
PARARUBY_INLINE Integers lanes_from(Integer first, Integer last) {
  static constexpr Lane kNumbers[64]{
      0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
      22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43,
      44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};
  const Integers lanes = load(kNumbers) + spread(first);
  return select(less(lanes, spread(last)), lanes, spread(last));
}

}  // namespace packed
}  // namespace pararuby::kernels
