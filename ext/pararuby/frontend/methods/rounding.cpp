#include <array>
#include <cmath>

#include "ext/pararuby/frontend/methods/methods.h"

namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

// Beyond these Ruby rounds through Rationals, or leaves 64 bits.
constexpr std::int64_t kMostDigits = 14;
constexpr std::int64_t kFewestDigits = -18;

// Halves go away from zero.
Id round_half_up(Builder& builder, Id real) {
  const Id whole = builder.apply(v1::OPCODE_TRUNCATE, {real});
  const Id fraction = builder.apply(v1::OPCODE_SUBTRACT, {real, whole});
  const Id carry =
      builder.apply(v1::OPCODE_TRUNCATE, {builder.apply(v1::OPCODE_ADD, {fraction, fraction})});
  // Adding a carry of zero would lose the sign of -0.0.
  return builder.select(builder.equal(carry, builder.like(real, 0)), whole,
                        builder.apply(v1::OPCODE_ADD, {whole, carry}));
}

Id to_whole(const Call& call, Id real) {
  Builder& builder = call.context.builder;
  if (call.name == "round") return round_half_up(builder, real);
  if (call.name == "floor") return builder.apply(v1::OPCODE_FLOOR, {real});
  if (call.name == "ceil") return builder.apply(v1::OPCODE_CEILING, {real});
  return real;  // the conversion truncates
}

// To a multiple of 10^places.
Value round_integer(const Call& call, const Value& integer, std::int64_t places) {
  Context& context = call.context;
  Int128 power = 1;
  for (std::int64_t i = 0; i < places; ++i) power *= 10;
  const Value unit = context.integer(power);
  const Value rest = call.send(integer, "%", {unit});
  const Id inexact = context.builder.invert(call.test(rest, "zero?"));
  const Id negative = call.test(integer, "negative?");
  Id up = call.name == "ceil" ? inexact : kNo;
  if (call.name == "truncate") up = context.builder.both(inexact, negative);
  if (call.name == "round") {
    const Value half = context.integer(power / 2);
    up = context.builder.select(negative, call.test(rest, ">", {half}),
                                call.test(rest, ">=", {half}));
  }
  return call.send(integer, "-", {context.flow.choose(up, call.send(rest, "-", {unit}), rest)});
}

// Ruby scales, rounds, and then corrects for the error of the scaling.
Value round_to_digits(const Call& call, int digits) {
  Builder& builder = call.context.builder;
  if (call.name != "round") {
    builder.refuse("`" + std::string(call.name) +
                   "` to decimal places differs between Ruby versions and is not supported; "
                   "scale the number first, as in `(x * 100).floor / 100.0`");
  }
  const Id x = to_real(builder, call.self, Precision::kDouble);
  const Id scale = builder.real(std::pow(10.0, digits));
  const Id size = builder.apply(v1::OPCODE_ABSOLUTE, {x});
  const auto unscaled = [&](Id real) { return builder.apply(v1::OPCODE_DIVIDE, {real, scale}); };
  const auto plus = [&](Id real, double step) {
    return builder.apply(v1::OPCODE_ADD, {real, builder.real(step)});
  };
  const Id rounded = round_half_up(builder, builder.apply(v1::OPCODE_MULTIPLY, {size, scale}));
  const Id fell_short = builder.at_most(unscaled(plus(rounded, 0.5)), size);
  const Id result = unscaled(builder.select(fell_short, plus(rounded, 1), rounded));
  const Id with_sign = builder.select(builder.less(x, builder.real(0)),
                                      builder.apply(v1::OPCODE_NEGATE, {result}), result);
  const Id is_tiny = builder.less(size, builder.real(std::ldexp(1.0, -4 * (digits + 1))));
  const Id changes =
      builder.both(builder.less(builder.real(0), size),
                   builder.less(size, builder.real(std::ldexp(1.0, 4 * (17 - digits) - 1))));
  const Id answer = builder.select(changes, builder.select(is_tiny, builder.real(0), with_sign), x);
  return Value::of(builder.convert(answer, type_of(call.self.precision)), call.self.precision);
}

Value round(const Call& call) {
  Context& context = call.context;
  const std::int64_t digits =
      call.arguments.empty()
          ? 0
          : context.captures.fix(context.integers.narrow(call[0].integer), "a number of digits");
  const bool is_float = call.self.may_be(kFloat);
  if (digits < kFewestDigits || (is_float && digits > kMostDigits)) {
    context.builder.refuse("rounding is supported from -18 to 14 digits");
  }
  if (!is_float) return digits < 0 ? round_integer(call, call.self, -digits) : call.self;
  if (digits > 0) return round_to_digits(call, static_cast<int>(digits));
  const bool truncates_first = digits < 0 && call.name == "round";
  const Value integer =
      whole_to_integer(context, truncates_first ? call.self.real : to_whole(call, call.self.real));
  return digits < 0 ? round_integer(call, integer, -digits) : integer;
}

constexpr std::array kRounding{
    Method{"floor ceil round truncate", kNumber, 0, 1, Takes::kCounts, round},
    Method{"to_i to_int", kNumber, 0, 0, Takes::kAny, round},
    Method{"to_i", kNilClass, 0, 0, Takes::kAny,
           [](const Call& call) { return call.context.integer(0); }},
    Method{"Kernel.Integer", kFunction, 1, 1, Takes::kNumbers,
           [](const Call& call) { return call.send(call[0], "to_i"); }},
};

}  // namespace

Value whole_to_integer(Context& context, Id whole) {
  Builder& builder = context.builder;
  builder.check(builder.invert(builder.is_finite(whole)), v1::FAULT_KIND_NOT_FINITE);
  return Value::of(Integer{builder.convert(whole, v1::TYPE_INTEGER)});
}

Integer to_integer(const Call& call, const Value& value) {
  Context& context = call.context;
  const Value integer = context.flow.split(value, [&](const Value& part) {
    if (part.may_be(kFloat)) return whole_to_integer(context, part.real);
    if (part.may_be(kInteger)) return part;
    if ((class_of(context, part) & (kRange | kEnumerator)) != 0) {
      context.builder.refuse(
          "slicing is not supported in a block; loop over the "
          "indices, as in `(i..j).sum { |k| a[k] }`");
    }
    return wrong_type(context, part);
  });
  return integer.is_never() ? context.integers.constant(0) : integer.integer;
}

std::span<const Method> rounding_methods() { return kRounding; }

}  // namespace pararuby::frontend
