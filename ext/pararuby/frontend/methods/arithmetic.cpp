#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"

// The operators that Integer and Float share.
namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

// Up to here, repeated multiplication is as close as pow, and far quicker.
constexpr int kMostFloatFactors = 4;
constexpr int kMostIntegerFactors = 64;

// Two numbers as floats of one precision.
struct Reals {
  explicit Reals(const Call& call)
      : builder(call.context.builder),
        precision(std::max(call.self.precision, call[0].precision)),
        x(to_real(builder, call.self, precision)),
        y(to_real(builder, call[0], precision)) {}

  [[nodiscard]] Value value(Id real) const { return Value::of(real, precision); }
  [[nodiscard]] Value apply(v1::Opcode opcode) const {
    return value(builder.apply(opcode, {x, y}));
  }
  [[nodiscard]] Id constant(double number) const { return builder.like(x, number); }
  void refuse_zero_divisor() const {
    builder.check(builder.equal(y, constant(0)), v1::FAULT_KIND_ZERO_DIVISION);
  }

  Builder& builder;
  Precision precision;
  Id x;
  Id y;
};

bool both_integers(const Call& call) {
  return call.self.may_be(kInteger) && call[0].may_be(kInteger);
}

template <v1::Opcode kOpcode>
Value binary(const Call& call) {
  if (!both_integers(call)) return Reals(call).apply(kOpcode);
  return Value::of(call.context.integers.apply(kOpcode, call.self.integer, call[0].integer));
}

Value divide(const Call& call) {
  if (!both_integers(call)) return Reals(call).apply(v1::OPCODE_DIVIDE);
  return Value::of(call.context.integers.divide(call.self.integer, call[0].integer));
}

Value float_divide(const Call& call) {
  return both_integers(call) ? divide_integers_as_floats(call) : divide(call);
}

Value floor_divide(const Call& call) {
  if (both_integers(call)) return divide(call);
  const Reals reals(call);
  reals.refuse_zero_divisor();
  return call.send(reals.apply(v1::OPCODE_DIVIDE), "floor");
}

Value modulo(const Call& call) {
  if (both_integers(call)) {
    return Value::of(call.context.integers.modulo(call.self.integer, call[0].integer));
  }
  const Reals reals(call);
  reals.refuse_zero_divisor();
  return reals.apply(v1::OPCODE_MODULO);
}

Value divmod(const Call& call) {
  const Value rest = modulo(call);
  if (both_integers(call)) return make_array(call.context, call.place, {divide(call), rest});
  // Ruby rounds the quotient from the remainder that has the dividend's sign.
  const Reals reals(call);
  Builder& builder = reals.builder;
  const auto absolute = [&](Id real) { return builder.apply(v1::OPCODE_ABSOLUTE, {real}); };
  const Id size = builder.apply(v1::OPCODE_MODULO, {absolute(reals.x), absolute(reals.y)});
  const Id truncated = builder.select(builder.less(reals.x, reals.constant(0)),
                                      builder.apply(v1::OPCODE_NEGATE, {size}), size);
  const Id multiple = builder.apply(v1::OPCODE_SUBTRACT, {reals.x, truncated});
  const Value quotient =
      call.send(reals.value(builder.apply(v1::OPCODE_DIVIDE, {multiple, reals.y})), "round");
  const Id adjusted =
      builder.less(builder.apply(v1::OPCODE_MULTIPLY, {reals.y, truncated}), reals.constant(0));
  // It subtracts as a Float, which shows above 2^53.
  const Value lowered = call.send(
      reals.value(builder.apply(v1::OPCODE_SUBTRACT,
                                {to_real(builder, quotient, reals.precision),
                                 builder.select(adjusted, reals.constant(1), reals.constant(0))})),
      "to_i");
  return make_array(call.context, call.place, {lowered, rest});
}

Value remainder(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  Value rest = modulo(call);
  const auto opposes = [&](const Value& a, const Value& b) {
    return builder.both(call.test(a, "negative?"), call.test(b, "positive?"));
  };
  const Id crossed =
      builder.both(builder.invert(call.test(rest, "zero?")),
                   builder.any(opposes(call.self, call[0]), opposes(call[0], call.self)));
  return context.flow.either(
      crossed,
      [&] {
        return context.flow.choose(call.test(call[0], "finite?"), call.send(rest, "-", {call[0]}),
                                   call.self);
      },
      [&] { return rest; });
}

// By squaring, so that `x**2 % m` has the form that is exact.
Value repeat_product(const Call& call, const Value& base, int factors) {
  if (factors == 1) return base;
  if (factors % 2 == 1) return call.send(repeat_product(call, base, factors - 1), "*", {base});
  const Value half = repeat_product(call, base, factors / 2);
  return call.send(half, "*", {half});
}

// Squares and multiplies. `product` may reduce by a modulus.
Value raise_by_loop(const Call& call, const Value& one,
                    const std::function<Value(const Value&, const Value&)>& product) {
  Context& context = call.context;
  Flow& flow = context.flow;
  Flow::Local result(flow, one);
  Flow::Local square(flow, call.self);
  Flow::Local exponent(flow, call[0]);
  return flow.block([&](Flow::Label& done) {
    flow.loop(call.place, [&](Flow::Label& next) {
      const Value factor =
          flow.choose(call.test(exponent.get(), "odd?"), square.get(), context.integer(1));
      result.set(product(result.get(), factor));
      exponent.set(call.send(exponent.get(), ">>", {context.integer(1)}));
      flow.branch(
          call.test(exponent.get(), "zero?"), [&] { return flow.jump(done, result.get()); },
          [&] {
            square.set(product(square.get(), square.get()));
            return flow.jump(next);
          });
    });
    return Value{};
  });
}

Value integer_power(const Call& call) {
  Context& context = call.context;
  Integers& integers = context.integers;
  const Integer base = call.self.integer;
  const std::optional<Int128> known = integers.constant_of(call[0].integer);
  if (known == 0) return context.integer(1);
  if (known > 0 && (*known <= kMostIntegerFactors || integers.constant_of(base)) && *known < 128) {
    return repeat_product(call, call.self, static_cast<int>(*known));
  }
  return context.flow.either(
      integers.is_negative(call[0].integer),
      [&] {
        context.builder.check(integers.is_zero(base), v1::FAULT_KIND_ZERO_DIVISION);
        const Id is_unit = context.builder.any(integers.equal(base, integers.constant(1)),
                                               integers.equal(base, integers.constant(-1)));
        context.builder.check(context.builder.invert(is_unit), v1::FAULT_KIND_NOT_REAL);
        return context.flow.choose(call.test(call[0], "odd?"), call.self, context.integer(1));
      },
      [&] {
        if (integers.constant_of(base) == 2) return call.send(context.integer(1), "<<", {call[0]});
        return raise_by_loop(call, context.integer(1), [&](const Value& a, const Value& b) {
          return call.send(a, "*", {b});
        });
      });
}

Value float_power(const Call& call) {
  const Reals reals(call);
  Builder& builder = reals.builder;
  const std::optional<double> base = builder.float_constant(reals.x);
  const std::optional<double> exponent = builder.float_constant(reals.y);
  if (call[0].may_be(kFloat)) {
    const Id whole = builder.equal(reals.y, builder.apply(v1::OPCODE_TRUNCATE, {reals.y}));
    builder.check(builder.both(builder.less(reals.x, reals.constant(0)), builder.invert(whole)),
                  v1::FAULT_KIND_NOT_REAL);
  }
  if (base > 0 && exponent) return reals.value(reals.constant(std::pow(*base, *exponent)));
  for (int factors = 1; factors <= kMostFloatFactors; ++factors) {
    if (exponent == factors) return repeat_product(call, reals.value(reals.x), factors);
  }
  if (exponent == 0.5) {
    const Id size = builder.apply(v1::OPCODE_ABSOLUTE, {reals.x});
    return reals.value(builder.apply(v1::OPCODE_SQUARE_ROOT, {size}));
  }
  const Id power =
      builder.emit(v1::OPCODE_MATH, builder.type_of(reals.x), {reals.x, reals.y}, 0, "pow");
  if (call.self.may_be(kFloat)) return reals.value(power);
  // The Integer 0 to the power of NaN is 0.0.
  const Id vanishes = builder.both(call.test(call.self, "zero?"), builder.is_nan(reals.y));
  return reals.value(builder.select(vanishes, reals.constant(0), power));
}

Value modular_power(const Call& call) {
  Context& context = call.context;
  for (const Value& argument : call.arguments) {
    if (!argument.may_be(kInteger)) return wrong_type(context, argument);
  }
  Integers& integers = context.integers;
  context.builder.check(integers.is_negative(call[0].integer), v1::FAULT_KIND_NOT_REAL);
  context.builder.check(integers.is_zero(call[1].integer), v1::FAULT_KIND_ZERO_DIVISION);
  return raise_by_loop(call, context.integer(1), [&](const Value& a, const Value& b) {
    const bool is_oversized = integers.constant_of(call[1].integer) > UINT64_MAX;
    if (is_oversized) return call.send(call.send(a, "*", {b}), "%", {call[1]});
    return Value::of(
        integers.multiply_modulo(a.integer, b.integer, integers.constant(0), call[1].integer));
  });
}

Value power(const Call& call) {
  if (call.arguments.size() == 2) return modular_power(call);
  return both_integers(call) ? integer_power(call) : float_power(call);
}

Value negate(const Call& call) {
  if (call.self.may_be(kInteger)) return call.send(call.context.integer(0), "-", {call.self});
  return Value::of(call.context.builder.apply(v1::OPCODE_NEGATE, {call.self.real}),
                   call.self.precision);
}

Value absolute(const Call& call) {
  Context& context = call.context;
  if (call.self.may_be(kFloat)) {
    return Value::of(context.builder.apply(v1::OPCODE_ABSOLUTE, {call.self.real}),
                     call.self.precision);
  }
  const Id negative = context.integers.is_negative(call.self.integer);
  if (!call.self.integer.is_wide()) return context.flow.choose(negative, negate(call), call.self);
  return context.flow.either(
      negative, [&] { return negate(call); }, [&] { return call.self; });
}

Value to_float(const Call& call) {
  Builder& builder = call.context.builder;
  if (call.self.may_be(kNil)) return Value::of(builder.real(0), Precision::kDouble);
  return Value::of(to_real(builder, call.self, Precision::kDouble), Precision::kDouble);
}

constexpr std::array kArithmetic{
    Method{"+", kNumber, 1, 1, Takes::kNumbers, binary<v1::OPCODE_ADD>},
    Method{"-", kNumber, 1, 1, Takes::kNumbers, binary<v1::OPCODE_SUBTRACT>},
    Method{"*", kNumber, 1, 1, Takes::kNumbers, binary<v1::OPCODE_MULTIPLY>},
    Method{"/", kNumber, 1, 1, Takes::kNumbers, divide},
    Method{"fdiv", kNumber, 1, 1, Takes::kNumbers, float_divide},
    Method{"div", kNumber, 1, 1, Takes::kNumbers, floor_divide},
    Method{"% modulo", kNumber, 1, 1, Takes::kNumbers, modulo},
    Method{"divmod", kNumber, 1, 1, Takes::kNumbers, divmod},
    Method{"remainder", kNumber, 1, 1, Takes::kNumbers, remainder},
    Method{"**", kNumber, 1, 1, Takes::kNumbers, power},
    Method{"pow", kIntegerClass, 1, 2, Takes::kNumbers, power},
    Method{"-@", kNumber, 0, 0, Takes::kAny, negate},
    Method{"+@", kNumber, 0, 0, Takes::kAny, [](const Call& call) { return call.self; }},
    Method{"abs magnitude", kNumber, 0, 0, Takes::kAny, absolute},
    Method{"abs2", kNumber, 0, 0, Takes::kAny,
           [](const Call& call) { return call.send(call.self, "*", {call.self}); }},
    Method{"to_f", kNumber | kNilClass, 0, 0, Takes::kAny, to_float},
    Method{"Kernel.Float", kFunction, 1, 1, Takes::kNumbers,
           [](const Call& call) { return call.send(call[0], "to_f"); }},
};

}  // namespace

std::span<const Method> arithmetic_methods() { return kArithmetic; }

}  // namespace pararuby::frontend
