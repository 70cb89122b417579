// CUDA's mathematical functions and integer intrinsics. The former are the C library's, so their
// last digits are not a GPU's.
#pragma once

namespace simulator {

template <bool kCondition, class T>
struct Enabled {};
template <class T>
struct Enabled<true, T> {
  using Type = T;
};

// As a parameter's type, it takes no part in deduction.
template <class T>
using Exactly = typename Enabled<true, T>::Type;

// Keeps an overload for float from competing with that for double when given an integer.
template <class T, class Result = float>
using IfFloat = typename Enabled<__is_same(T, float), Result>::Type;

}  // namespace simulator

#define SIMULATOR_UNARY(name)               \
  extern "C" double name(double) noexcept;  \
  extern "C" float name##f(float) noexcept; \
  template <class T>                        \
  simulator::IfFloat<T> name(T a) {         \
    return name##f(a);                      \
  }
#define SIMULATOR_BINARY(name)                     \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  template <class T>                               \
  simulator::IfFloat<T> name(T a, T b) {           \
    return name##f(a, b);                          \
  }
SIMULATOR_UNARY(acos)
SIMULATOR_UNARY(acosh)
SIMULATOR_UNARY(asin)
SIMULATOR_UNARY(asinh)
SIMULATOR_UNARY(atan)
SIMULATOR_UNARY(atanh)
SIMULATOR_UNARY(cbrt)
SIMULATOR_UNARY(ceil)
SIMULATOR_UNARY(cos)
SIMULATOR_UNARY(cosh)
SIMULATOR_UNARY(erf)
SIMULATOR_UNARY(erfc)
SIMULATOR_UNARY(exp)
SIMULATOR_UNARY(exp10)
SIMULATOR_UNARY(exp2)
SIMULATOR_UNARY(expm1)
SIMULATOR_UNARY(fabs)
SIMULATOR_UNARY(floor)
SIMULATOR_UNARY(lgamma)
SIMULATOR_UNARY(log)
SIMULATOR_UNARY(log10)
SIMULATOR_UNARY(log1p)
SIMULATOR_UNARY(log2)
SIMULATOR_UNARY(logb)
SIMULATOR_UNARY(nearbyint)
SIMULATOR_UNARY(rint)
SIMULATOR_UNARY(round)
SIMULATOR_UNARY(sin)
SIMULATOR_UNARY(sinh)
SIMULATOR_UNARY(sqrt)
SIMULATOR_UNARY(tan)
SIMULATOR_UNARY(tanh)
SIMULATOR_UNARY(tgamma)
SIMULATOR_UNARY(trunc)
SIMULATOR_BINARY(atan2)
SIMULATOR_BINARY(copysign)
SIMULATOR_BINARY(fdim)
SIMULATOR_BINARY(fmax)
SIMULATOR_BINARY(fmin)
SIMULATOR_BINARY(fmod)
SIMULATOR_BINARY(hypot)
SIMULATOR_BINARY(nextafter)
SIMULATOR_BINARY(pow)
SIMULATOR_BINARY(remainder)

extern "C" {
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double frexp(double, int*) noexcept;
float frexpf(float, int*) noexcept;
double ldexp(double, int) noexcept;
float ldexpf(float, int) noexcept;
double scalbn(double, int) noexcept;
float scalbnf(float, int) noexcept;
double modf(double, double*) noexcept;
float modff(float, float*) noexcept;
void sincos(double, double*, double*) noexcept;
void sincosf(float, float*, float*) noexcept;
long long llrint(double) noexcept;
long long llround(double) noexcept;
int ilogb(double) noexcept;
}

inline double rsqrt(double a) { return 1 / sqrt(a); }
inline float rsqrtf(float a) { return 1 / sqrtf(a); }
inline double sinpi(double a) { return sin(3.141592653589793 * remainder(a, 2.0)); }
inline double cospi(double a) { return cos(3.141592653589793 * remainder(a, 2.0)); }
inline double normcdf(double a) { return erfc(a * -0.7071067811865476) / 2; }
inline bool isnan(double a) { return __builtin_isnan(a) != 0; }
inline bool isinf(double a) { return __builtin_isinf(a) != 0; }
inline bool isfinite(double a) { return __builtin_isfinite(a) != 0; }
inline bool signbit(double a) { return __builtin_signbit(a) != 0; }

inline float __expf(float a) { return expf(a); }
inline float __logf(float a) { return logf(a); }
inline float __sinf(float a) { return sinf(a); }
inline float __cosf(float a) { return cosf(a); }
inline float __powf(float a, float b) { return powf(a, b); }
inline float __fdividef(float a, float b) { return a / b; }
inline double __dsqrt_rn(double a) { return sqrt(a); }
inline float __fsqrt_rn(float a) { return sqrtf(a); }

// A NaN loses, as in fmin and fmax.
template <class A, class B>
decltype(A() + B()) min(A a, B b) {
  return b < a || isnan(a) ? b : a;
}
template <class A, class B>
decltype(A() + B()) max(A a, B b) {
  return b > a || isnan(a) ? b : a;
}
template <class T>
decltype(-T()) abs(T a) {
  return a <= 0 ? T() - a : a;
}

inline long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
inline double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
inline int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
inline float __int_as_float(int a) { return __builtin_bit_cast(float, a); }
inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }
inline int __clz(int a) { return a == 0 ? 32 : __builtin_clz(a); }
inline int __clzll(long long a) { return a == 0 ? 64 : __builtin_clzll(a); }
inline int __mulhi(int a, int b) { return static_cast<int>(static_cast<long>(a) * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long>(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) {
  return static_cast<long long>(static_cast<__int128>(a) * b >> 64);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
