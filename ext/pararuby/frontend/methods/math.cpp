#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"
#include "ir/math_functions.h"

// Ruby's Math. Most of it is the table in math_functions.h; here is what Ruby does differently.
namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

// A call's arguments as floats of one precision.
class Operands {
 public:
  explicit Operands(const Call& call, Precision least = Precision::kAdaptable)
      : builder_(call.context.builder), precision_(least) {
    for (const Value& one : call.arguments) precision_ = std::max(precision_, one.precision);
    for (const Value& one : call.arguments) reals_.push_back(to_real(builder_, one, precision_));
  }

  Id operator[](std::size_t position) const { return reals_[position]; }
  [[nodiscard]] const std::vector<Id>& all() const { return reals_; }
  [[nodiscard]] Value value(Id real) const { return Value::of(real, precision_); }
  [[nodiscard]] Id constant(double number) const { return builder_.like(reals_[0], number); }
  void outside_domain_if(Id failed) const { builder_.check(failed, v1::FAULT_KIND_MATH_DOMAIN); }

  [[nodiscard]] Id apply(std::string_view name, const std::vector<Id>& operands) const {
    const MathFunction& function = *find_math_function(name);
    if (std::isfinite(function.lowest)) {
      outside_domain_if(builder_.less(operands[0], constant(function.lowest)));
    }
    if (std::isfinite(function.highest)) {
      outside_domain_if(builder_.less(constant(function.highest), operands[0]));
    }
    return builder_.emit(v1::OPCODE_MATH, type_of(precision_), operands, 0, function.name);
  }

 private:
  Builder& builder_;
  Precision precision_;
  std::vector<Id> reals_;
};

Value from_table(const Call& call) {
  const MathFunction* function =
      find_math_function(call.name.substr(call.name.find('.') + 1), &MathFunction::ruby_name);
  if (function == nullptr || function->arity != std::ssize(call.arguments)) {
    call.context.builder.refuse("`" + std::string(call.name) + "` with " +
                                std::to_string(call.arguments.size()) +
                                " arguments is not supported in a block");
  }
  const Operands operands(call);
  return operands.value(operands.apply(function->name, operands.all()));
}

Value square_root(const Call& call) {
  Builder& builder = call.context.builder;
  const Operands operands(call);
  operands.outside_domain_if(builder.less(operands[0], operands.constant(0)));
  // The root of -0.0 is 0.0 in Ruby.
  const Id size = builder.apply(v1::OPCODE_ABSOLUTE, {operands[0]});
  return operands.value(builder.apply(v1::OPCODE_SQUARE_ROOT, {size}));
}

// Ruby 3.2 divides natural logarithms. Later Rubies divide those to base 2 and add 0 over the
// divisor, and have answers of their own for zeros.
Id divide_logarithms(const Call& call, const Operands& operands) {
  Builder& builder = call.context.builder;
  const bool by_log2 = call.context.program.log_by_log2;
  const Id dividend = operands.apply(by_log2 ? "log2" : "log", {operands[0]});
  const Id divisor = operands.apply(by_log2 ? "log2" : "log", {operands[1]});
  const Id quotient = builder.apply(v1::OPCODE_DIVIDE, {dividend, divisor});
  if (!by_log2) return quotient;

  const Id zero = operands.constant(0);
  const Id sum =
      builder.apply(v1::OPCODE_ADD, {quotient, builder.apply(v1::OPCODE_DIVIDE, {zero, divisor})});
  const Id has_no_base = builder.equal(operands[1], zero);
  return builder.select(
      builder.equal(operands[0], zero),
      builder.select(has_no_base, operands.constant(NAN), operands.constant(-HUGE_VAL)),
      builder.select(has_no_base, operands.constant(-0.0), sum));
}

Value logarithm(const Call& call) {
  if (call.arguments.size() == 1) return from_table(call);
  // A float32 result is rounded only once, which keeps a whole one whole.
  const Precision precision = std::max(call[0].precision, call[1].precision);
  const Id quotient = divide_logarithms(call, Operands(call, Precision::kDouble));
  return Value::of(call.context.builder.convert(quotient, type_of(precision)), precision);
}

Id is_pole(Builder& builder, Id real) {
  return builder.both(builder.less(real, builder.like(real, 0)),
                      builder.equal(real, builder.apply(v1::OPCODE_FLOOR, {real})));
}

Value gamma(const Call& call) {
  const Operands operands(call);
  operands.outside_domain_if(is_pole(call.context.builder, operands[0]));
  return operands.value(operands.apply("tgamma", operands.all()));
}

// Gives the logarithm and the sign.
Value log_gamma(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const Operands operands(call);
  const Id x = operands[0];
  operands.outside_domain_if(builder.equal(x, operands.constant(-HUGE_VAL)));
  const Id parity = builder.apply(v1::OPCODE_MODULO, {x, operands.constant(2)});
  const Id below_zero = builder.less(builder.apply(v1::OPCODE_DIVIDE, {operands.constant(1), x}),
                                     operands.constant(0));
  const Id is_negative =
      builder.both(below_zero, builder.both(builder.invert(is_pole(builder, x)),
                                            builder.any(builder.less(operands.constant(1), parity),
                                                        builder.equal(x, operands.constant(0)))));
  return make_array(context, call.place,
                    {operands.value(operands.apply("lgamma", {x})),
                     context.flow.choose(is_negative, context.integer(-1), context.integer(1))});
}

Value scale_by_power_of_two(const Call& call) {
  Call scaling = call;
  scaling.arguments[1] = Value::of(to_integer(call, call[1]));
  const Operands operands(scaling);
  return operands.value(operands.apply("scalb", operands.all()));
}

// Gives a fraction from 0.5 up to 1, and the power of two.
Value split_exponent(const Call& call) {
  Builder& builder = call.context.builder;
  const Operands operands(call);
  const Id x = operands[0];
  const Id ordinary =
      builder.both(builder.is_finite(x), builder.invert(builder.equal(x, operands.constant(0))));
  const Id exponent = builder.select(
      ordinary, builder.apply(v1::OPCODE_ADD, {operands.apply("logb", {x}), operands.constant(1)}),
      operands.constant(0));
  const Id fraction = operands.apply("scalb", {x, builder.apply(v1::OPCODE_NEGATE, {exponent})});
  return make_array(
      call.context, call.place,
      {operands.value(fraction), Value::of(Integer{builder.convert(exponent, v1::TYPE_INTEGER)})});
}

Value float_bits(const Call& call) {
  Builder& builder = call.context.builder;
  const Id real = to_real(builder, call[0], Precision::kDouble);
  return Value::of(Integer{builder.emit(v1::OPCODE_FLOAT_BITS, v1::TYPE_INTEGER, {real})});
}

constexpr std::array kMath{
    Method{"ParaRuby::Native.float_bits", kFunction, 1, 1, Takes::kNumbers, float_bits},
    Method{"Math.sqrt", kFunction, 1, 1, Takes::kNumbers, square_root},
    Method{"Math.log", kFunction, 1, 2, Takes::kNumbers, logarithm},
    Method{"Math.gamma", kFunction, 1, 1, Takes::kNumbers, gamma},
    Method{"Math.lgamma", kFunction, 1, 1, Takes::kNumbers, log_gamma},
    Method{"Math.ldexp", kFunction, 2, 2, Takes::kNumbers, scale_by_power_of_two},
    Method{"Math.frexp", kFunction, 1, 1, Takes::kNumbers, split_exponent},
    Method{"Math.", kFunction, 1, 2, Takes::kNumbers, from_table},  // every other name
};

}  // namespace

std::span<const Method> math_methods() { return kMath; }

}  // namespace pararuby::frontend
