#include <array>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"

// The methods that only Integer has, and the operators that it shares with true, false and nil.
namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

template <v1::Opcode kOpcode>
Value bitwise(const Call& call) {
  return Value::of(call.context.integers.apply(kOpcode, call.self.integer, call[0].integer));
}

template <v1::Opcode kOpcode>
Value logical(const Call& call) {
  Context& context = call.context;
  return context.boolean(
      context.builder.apply(kOpcode, {context.truth(call.self), context.truth(call[0])}));
}

Value shift_left(const Call& call) {
  const Integer count = to_integer(call, call[0]);
  return Value::of(call.context.integers.apply(v1::OPCODE_SHIFT_LEFT, call.self.integer, count));
}

Value shift_right(const Call& call) {
  return Value::of(call.context.integers.shift_right(call.self.integer, to_integer(call, call[0])));
}

Value bit(const Call& call) {
  Context& context = call.context;
  refuse_as_row(context, call.self);
  const Integer position = to_integer(call, call[0]);
  return context.flow.either(
      context.integers.is_negative(position), [&] { return context.integer(0); },
      [&] {
        const Value shifted = call.send(call.self, ">>", {Value::of(position)});
        return call.send(shifted, "&", {context.integer(1)});
      });
}

Value is_even(const Call& call) {
  Context& context = call.context;
  const Id even = call.test(call.send(call.self, "&", {context.integer(1)}), "zero?");
  return context.boolean(call.name == "even?" ? even : context.builder.invert(even));
}

Value has_bits(const Call& call) {
  const Value common = call.send(call.self, "&", {call[0]});
  if (call.name == "allbits?") return call.send(common, "==", {call[0]});
  return call.send(common, call.name == "nobits?" ? "==" : "!=", {call.context.integer(0)});
}

Value bit_length(const Call& call) {
  Builder& builder = call.context.builder;
  const Integer self = call.self.integer;
  const Id bits =
      builder.select(call.context.integers.is_negative(self), builder.invert(self.bits), self.bits);
  return Value::of(Integer{builder.apply(v1::OPCODE_BIT_LENGTH, {bits})});
}

Value by_name(const Call& call, std::string_view name) {
  Context& context = call.context;
  const Id a = context.integers.narrow(call.self.integer);
  const Id b = context.integers.narrow(call[0].integer);
  return Value::of(
      Integer{context.builder.emit(v1::OPCODE_MATH, v1::TYPE_INTEGER, {a, b}, 0, name)});
}

Value greatest_common_divisor(const Call& call) {
  if (call.context.is_for_proof) return by_name(call, "gcd");
  Flow& flow = call.context.flow;
  Flow::Local a(flow, call.self);
  Flow::Local b(flow, call[0]);
  const Value divisor = flow.block([&](Flow::Label& done) {
    flow.loop(call.place, [&](Flow::Label& next) {
      flow.branch(
          call.test(b.get(), "zero?"), [&] { return flow.jump(done, a.get()); },
          [&] {
            const Value rest = call.send(a.get(), "%", {b.get()});
            a.set(b.get());
            b.set(rest);
            return flow.jump(next);
          });
    });
    return Value{};
  });
  return call.send(divisor, "abs");
}

Value least_common_multiple(const Call& call) {
  Context& context = call.context;
  if (context.is_for_proof) return by_name(call, "lcm");
  return context.flow.either(
      context.builder.any(call.test(call.self, "zero?"), call.test(call[0], "zero?")),
      [&] { return context.integer(0); },
      [&] {
        const Value part = call.send(call.self, "/", {greatest_common_divisor(call)});
        return call.send(call.send(part, "*", {call[0]}), "abs");
      });
}

Value ceiling_divide(const Call& call) {
  if (call[0].may_be(kFloat)) {
    return call.send(call.send(call.self, "div", {call.send(call[0], "-@")}), "-@");
  }
  const Value exact = call.send(call.send(call.self, "%", {call[0]}), "zero?");
  const Value extra = call.context.flow.choose(call.context.truth(exact), call.context.integer(0),
                                               call.context.integer(1));
  return call.send(call.send(call.self, "/", {call[0]}), "+", {extra});
}

// The float root is within one of the answer.
Value integer_square_root(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const Integer number = to_integer(call, call[0]);
  builder.check(context.integers.is_negative(number), v1::FAULT_KIND_MATH_DOMAIN);
  const Id real = to_real(builder, Value::of(number), Precision::kDouble);
  const Id rounded =
      builder.convert(builder.apply(v1::OPCODE_SQUARE_ROOT, {real}), v1::TYPE_INTEGER);
  const Id most = builder.integer(UINT32_MAX);
  const Id guess = builder.select(builder.less(most, rounded), most, rounded);
  const Id square = builder.apply(v1::OPCODE_WRAPPING_MULTIPLY, {guess, guess});
  const Id excess = builder.convert(builder.apply(v1::OPCODE_LESS_UNSIGNED, {number.bits, square}),
                                    v1::TYPE_INTEGER);
  return Value::of(Integer{builder.apply(v1::OPCODE_SUBTRACT, {guess, excess})});
}

constexpr std::array kIntegerMethods{
    Method{"&", kIntegerClass, 1, 1, Takes::kIntegers, bitwise<v1::OPCODE_AND>},
    Method{"|", kIntegerClass, 1, 1, Takes::kIntegers, bitwise<v1::OPCODE_OR>},
    Method{"^", kIntegerClass, 1, 1, Takes::kIntegers, bitwise<v1::OPCODE_XOR>},
    Method{"&", kLogical, 1, 1, Takes::kAny, logical<v1::OPCODE_AND>},
    Method{"|", kLogical, 1, 1, Takes::kAny, logical<v1::OPCODE_OR>},
    Method{"^", kLogical, 1, 1, Takes::kAny, logical<v1::OPCODE_XOR>},
    Method{"~", kIntegerClass, 0, 0, Takes::kAny,
           [](const Call& call) { return call.send(call.self, "^", {call.context.integer(-1)}); }},
    Method{"<<", kIntegerClass, 1, 1, Takes::kAny, shift_left},
    Method{">>", kIntegerClass, 1, 1, Takes::kAny, shift_right},
    Method{"[]", kIntegerClass, 1, 1, Takes::kAny, bit},
    Method{"even? odd?", kIntegerClass, 0, 0, Takes::kAny, is_even},
    Method{"allbits? anybits? nobits?", kIntegerClass, 1, 1, Takes::kCounts, has_bits},
    Method{"bit_length", kIntegerClass, 0, 0, Takes::kAny, bit_length},
    Method{"succ next", kIntegerClass, 0, 0, Takes::kAny,
           [](const Call& call) { return call.send(call.self, "+", {call.context.integer(1)}); }},
    Method{"pred", kIntegerClass, 0, 0, Takes::kAny,
           [](const Call& call) { return call.send(call.self, "-", {call.context.integer(1)}); }},
    Method{"gcd", kIntegerClass, 1, 1, Takes::kIntegers, greatest_common_divisor},
    Method{"lcm", kIntegerClass, 1, 1, Takes::kIntegers, least_common_multiple},
    Method{"ceildiv", kIntegerClass, 1, 1, Takes::kNumbers, ceiling_divide},
    Method{"Integer.sqrt", kFunction, 1, 1, Takes::kAny, integer_square_root},
};

}  // namespace

std::span<const Method> integer_methods() { return kIntegerMethods; }

}  // namespace pararuby::frontend
