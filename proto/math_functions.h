#pragma once

#include <array>
#include <limits>
#include <string_view>

namespace pararuby {

// A function that the MATH instruction may name.
struct MathFunction {
  std::string_view name;       // in the C library
  std::string_view ruby_name;  // in Ruby's Math; empty if the compiler calls it for other ends
  int arity = 1;
  bool in_libmvec = true;
  // Ruby raises Math::DomainError for a first argument outside these bounds.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

// A row here is all that a new function needs.
inline constexpr std::array kMathFunctions{
    MathFunction{"acos", "acos", 1, true, -1.0, 1.0},
    MathFunction{"acosh", "acosh", 1, true, 1.0},
    MathFunction{"asin", "asin", 1, true, -1.0, 1.0},
    MathFunction{"asinh", "asinh"},
    MathFunction{"atan", "atan"},
    MathFunction{"atan2", "atan2", 2},
    MathFunction{"atanh", "atanh", 1, true, -1.0, 1.0},
    MathFunction{"cbrt", "cbrt"},
    MathFunction{"cos", "cos"},
    MathFunction{"cosh", "cosh"},
    MathFunction{"erf", "erf"},
    MathFunction{"erfc", "erfc"},
    MathFunction{"exp", "exp"},
    MathFunction{"expm1", "expm1"},
    MathFunction{"hypot", "hypot", 2},
    MathFunction{"lgamma", "lgamma", 1, false},
    MathFunction{"log", "log", 1, true, 0.0},
    // libmvec misses some powers of ten, which is what log10 is mostly asked about.
    MathFunction{"log10", "log10", 1, false, 0.0},
    MathFunction{"log1p", "log1p", 1, true, -1.0},
    MathFunction{"log2", "log2", 1, true, 0.0},
    MathFunction{"logb", "", 1, false},
    MathFunction{"pow", "", 2},
    MathFunction{"scalb", "", 2, false},
    MathFunction{"sin", "sin"},
    MathFunction{"sinh", "sinh"},
    MathFunction{"tan", "tan"},
    MathFunction{"tanh", "tanh"},
    MathFunction{"tgamma", "gamma", 1, false},
};

// The row whose `field` is `name`, or null.
constexpr const MathFunction* find_math_function(
    std::string_view name, std::string_view MathFunction::*field = &MathFunction::name) {
  for (const MathFunction& function : kMathFunctions) {
    if (!name.empty() && function.*field == name) return &function;
  }
  return nullptr;
}

}  // namespace pararuby
