// kernels/math in the portable layer, which on x86-64 also has to make its own fused multiply-add.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <ostream>
#include <random>

#include "kernels/cpu/lanes.h"
#include "kernels/math/algebraic.h"
#include "kernels/math/circular.h"
#include "kernels/math/error_function.h"
#include "kernels/math/exponential.h"
#include "kernels/math/gamma.h"
#include "kernels/math/inverse_circular.h"
#include "kernels/math/logarithm.h"
#include "kernels/math/power.h"

namespace pararuby::test {
namespace {

namespace math = kernels::math;
using kernels::Float64s;

constexpr int kSamples = 100'000;

std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }

// Numbers of every size, and more of them where functions have zeros, poles and changes of method.
class Arguments {
 public:
  double next() {
    const double sign = generator_() % 2 == 0 ? 1 : -1;
    switch (generator_() % 9) {
      case 0:
        return std::bit_cast<double>(std::uint64_t{generator_()});
      case 1:
        return sign * std::exp2(between(-60, 60));
      case 2:
        return sign * std::exp2(between(-1075, -1015));
      case 3:
        return sign * (1 + between(-1, 1) * std::exp2(between(-53, 0)));
      case 4:
        return std::round(between(-200, 200)) + sign * std::exp2(between(-60, 0));
      case 5:
        return std::round(std::exp2(between(0, 40))) * std::numbers::pi / 2;
      case 6:
        return between(-750, 750);
      case 7:
        return between(-30, 30);
      default:
        return between(-2, 2);
    }
  }

 private:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(generator_);
  }

  std::mt19937_64 generator_;
};

struct Function {
  const char* name;
  double most_ulps;  // as docs/reference/blocks.md gives them
  Float64s (*ours)(Float64s, Float64s);
  long double (*precise)(long double, long double);
};

std::ostream& operator<<(std::ostream& out, const Function& function) {
  return out << function.name;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define UNARY(name, most_ulps)                                                                    \
  Function {                                                                                      \
#name, most_ulps,                                                                             \
        [](Float64s x, Float64s) { return math::name(x); },                                       \
                                                         [](long double x,                        \
                                                            long double) { return std::name(x); } \
  }
// NOLINTEND(bugprone-macro-parentheses)

constexpr std::array kFunctions{
    UNARY(acos, 0.8),
    UNARY(acosh, 0.55),
    UNARY(asin, 0.8),
    UNARY(asinh, 0.55),
    UNARY(atan, 0.8),
    UNARY(atanh, 0.55),
    UNARY(cbrt, 0.55),
    UNARY(cos, 0.8),
    UNARY(cosh, 0.8),
    UNARY(erf, 1.5),
    UNARY(erfc, 6),
    UNARY(exp, 0.8),
    UNARY(expm1, 1.5),
    UNARY(log, 0.55),
    UNARY(log10, 0.55),
    UNARY(log1p, 0.55),
    UNARY(log2, 0.55),
    UNARY(logb, 0),
    UNARY(sin, 0.8),
    UNARY(sinh, 1.5),
    UNARY(tan, 1.5),
    UNARY(tanh, 1.5),
    UNARY(tgamma, 0.8),
    Function{"atan2", 0.8, math::atan2, ::atan2l},
    Function{"hypot", 0.8, math::hypot, ::hypotl},
    Function{"pow", 0.8, math::pow, ::powl},
    Function{"lgamma", 3, [](Float64s x, Float64s) { return math::lgamma(x); },
             [](long double x, long double) {
               int sign = 0;
               return ::lgammal_r(x, &sign);
             }},
};

class Accuracy : public testing::TestWithParam<Function> {};

TEST_P(Accuracy, IsWithinItsBoundWhateverIsInTheOtherLane) {
  const Function& function = GetParam();
  Arguments arguments;
  for (int i = 0; i < kSamples; ++i) {
    const double x = arguments.next();
    const double y = arguments.next();
    const double value = function.ours(Float64s{x, arguments.next()}, Float64s{y, 1})[0];
    ASSERT_EQ(bits_of(value), bits_of(function.ours(Float64s{0.5, x}, Float64s{2, y})[1]))
        << std::hexfloat << x << ", " << y;

    const long double precise = function.precise(x, y);
    const auto nearest = static_cast<double>(precise);
    if (std::isnan(nearest)) {
      ASSERT_EQ(bits_of(value), bits_of(math::plain_nan())) << std::hexfloat << x << ", " << y;
    } else if (bits_of(value) != bits_of(nearest)) {
      const long double ulp = std::ldexp(1.0L, std::max(std::ilogb(precise), -1022) - 52);
      ASSERT_LE(std::abs(value - precise) / ulp, function.most_ulps)
          << std::hexfloat << x << ", " << y;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Math, Accuracy, testing::ValuesIn(kFunctions),
                         testing::PrintToStringParamName());

TEST(MultiplyAdd, RoundsOnceAsTheInstructionDoes) {
  Arguments arguments;
  for (int i = 0; i < 10 * kSamples; ++i) {
    const double a = arguments.next();
    const double b = arguments.next();
    const double other = arguments.next();
    for (const double c : {other, -a * b, std::ldexp(a * b, 53), 0.0, -0.0}) {
      const double expected = std::fma(a, b, c);
      const double sum = kernels::multiply_add(Float64s{a, 1}, Float64s{b, 1}, Float64s{c, 1})[0];
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(sum) : bits_of(sum) == bits_of(expected))
          << std::hexfloat << a << " * " << b << " + " << c;
    }
  }
}

}  // namespace
}  // namespace pararuby::test
