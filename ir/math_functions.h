#pragma once

#include <array>
#include <limits>
#include <set>
#include <string_view>

#include "ir/stage.h"

namespace pararuby {

// A function that the MATH instruction may name.
struct MathFunction {
  std::string_view name;       // in the C library
  std::string_view ruby_name;  // in Ruby's Math; empty if the compiler calls it for other ends
  std::string_view header;     // of kernels/math, which defines it
  int arity = 1;
  // Ruby raises Math::DomainError for a first argument outside these bounds.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

// A new function needs a row here, and its definition in one of those headers.
inline constexpr std::array kMathFunctions{
    MathFunction{"acos", "acos", "inverse_circular", 1, -1.0, 1.0},
    MathFunction{"acosh", "acosh", "logarithm", 1, 1.0},
    MathFunction{"asin", "asin", "inverse_circular", 1, -1.0, 1.0},
    MathFunction{"asinh", "asinh", "logarithm"},
    MathFunction{"atan", "atan", "inverse_circular"},
    MathFunction{"atan2", "atan2", "inverse_circular", 2},
    MathFunction{"atanh", "atanh", "logarithm", 1, -1.0, 1.0},
    MathFunction{"cbrt", "cbrt", "algebraic"},
    MathFunction{"cos", "cos", "circular"},
    MathFunction{"cosh", "cosh", "exponential"},
    MathFunction{"erf", "erf", "error_function"},
    MathFunction{"erfc", "erfc", "error_function"},
    MathFunction{"exp", "exp", "exponential"},
    MathFunction{"expm1", "expm1", "exponential"},
    MathFunction{"hypot", "hypot", "algebraic", 2},
    MathFunction{"lgamma", "lgamma", "gamma"},
    MathFunction{"log", "log", "logarithm", 1, 0.0},
    MathFunction{"log10", "log10", "logarithm", 1, 0.0},
    MathFunction{"log1p", "log1p", "logarithm", 1, -1.0},
    MathFunction{"log2", "log2", "logarithm", 1, 0.0},
    MathFunction{"logb", "", "algebraic"},
    MathFunction{"pow", "", "power", 2},
    MathFunction{"scalb", "", "algebraic", 2},
    MathFunction{"sin", "sin", "circular"},
    MathFunction{"sinh", "sinh", "exponential"},
    MathFunction{"tan", "tan", "circular"},
    MathFunction{"tanh", "tanh", "exponential"},
    MathFunction{"tgamma", "gamma", "gamma"},
};

// The row whose `field` is `name`, or null.
constexpr const MathFunction* find_math_function(
    std::string_view name, std::string_view MathFunction::*field = &MathFunction::name) {
  for (const MathFunction& function : kMathFunctions) {
    if (!name.empty() && function.*field == name) return &function;
  }
  return nullptr;
}

// The rows that a stage names, in the table's order.
inline std::set<const MathFunction*> math_functions_of(const v1::Stage& stage) {
  std::set<const MathFunction*> used;
  for (const v1::Function* function : functions_of(stage)) {
    for (const v1::Instruction& instruction : function->body()) {
      if (instruction.opcode() == v1::OPCODE_MATH)
        used.insert(find_math_function(instruction.name()));
    }
  }
  return used;
}

}  // namespace pararuby
