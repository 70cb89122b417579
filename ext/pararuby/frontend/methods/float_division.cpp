#include "ext/pararuby/frontend/methods/iteration.h"
#include "ext/pararuby/frontend/methods/methods.h"

// Integer#fdiv. Up to 2^53 it is one division. Above that its last digit depends on how Ruby gets
// there: it first divides both by their gcd, and then divides exactly if the divisor is a Bignum.
// Later Rubies also do that for a small dividend and any divisor from 2^53.
namespace pararuby::frontend {
namespace {

constexpr int kQuotientBits = 63;

Value as_unsigned(Id bits) { return Value::of(Integer{bits, kNo}); }

Value divide_roughly(Builder& builder, const Value& a, const Value& b) {
  const Id quotient = builder.apply(v1::OPCODE_DIVIDE, {to_real(builder, a, Precision::kDouble),
                                                        to_real(builder, b, Precision::kDouble)});
  return Value::of(quotient, Precision::kAdaptable);
}

// Long division of two unsigned integers, with one bit kept for what remains, so that it rounds
// once.
Value divide_exactly(const Call& call, Id dividend, Id divisor) {
  Context& context = call.context;
  Builder& builder = context.builder;
  Flow& flow = context.flow;
  const auto minus = [&](Id a, Id b) {
    return builder.apply(v1::OPCODE_WRAPPING_SUBTRACT, {a, b});
  };
  const auto shifted = [&](Id a, Id by) {
    return builder.apply(v1::OPCODE_WRAPPING_SHIFT_LEFT, {a, by});
  };
  const auto spare = [&](Id a) {
    return minus(builder.integer(64), builder.apply(v1::OPCODE_BIT_LENGTH, {a}));
  };
  const auto bit = [&](Id truth) { return builder.convert(truth, v1::TYPE_INTEGER); };
  const Id one = builder.integer(1);
  const Id top = shifted(divisor, spare(divisor));
  Flow::Local rest(flow, Value::of(Integer{shifted(dividend, spare(dividend))}));
  Flow::Local carry(flow, context.boolean(kNo));
  Flow::Local quotient(flow, context.integer(0));
  flow.copy(1, [&] {
    for_each_below(call, builder.integer(kQuotientBits), [&](const Value& /*round*/) {
      const Id before = rest.get().integer.bits;
      const Id fits =
          builder.any(context.truth(carry.get()),
                      builder.invert(builder.apply(v1::OPCODE_LESS_UNSIGNED, {before, top})));
      const Id after = builder.select(fits, minus(before, top), before);
      quotient.set(
          Value::of(Integer{builder.any(shifted(quotient.get().integer.bits, one), bit(fits))}));
      carry.set(context.boolean(builder.less(after, builder.integer(0))));
      rest.set(Value::of(Integer{shifted(after, one)}));
    });
    return Value{};
  });
  const Id remains = builder.any(context.truth(carry.get()),
                                 builder.invert(context.integers.is_zero(rest.get().integer)));
  const Id digits = builder.any(quotient.get().integer.bits, bit(remains));
  const Id exponent =
      minus(minus(spare(divisor), spare(dividend)), builder.integer(kQuotientBits - 1));
  return Value::of(builder.emit(v1::OPCODE_MATH, v1::TYPE_FLOAT64,
                                {builder.convert(digits, v1::TYPE_FLOAT64),
                                 builder.convert(exponent, v1::TYPE_FLOAT64)},
                                0, "scalb"),
                   Precision::kAdaptable);
}

// `a` and `b` are the sizes of the operands, in lowest terms.
Id is_divided_exactly(const Call& call, const Value& a, const Value& b) {
  Context& context = call.context;
  const Value exact_limit = context.integer(Int128{1} << 53);
  const std::optional<Int128> known = context.integers.constant_of(call[0].integer);
  if (known > -(Int128{1} << 53) && known < Int128{1} << 53) return kNo;
  // Ruby's small Integers go from -2^62 to 2^62 - 1.
  const auto is_bignum = [&](const Value& size, const Value& operand) {
    const Value largest = context.flow.choose(context.integers.is_negative(operand.integer),
                                              context.integer(Int128{1} << 62),
                                              context.integer((Int128{1} << 62) - 1));
    return call.test(size, ">", {largest});
  };
  const Id careful = context.builder.both(context.builder.invert(is_bignum(a, call.self)),
                                          call.test(b, ">=", {exact_limit}));
  return context.builder.any(is_bignum(b, call[0]), context.program.careful_fdiv ? careful : kNo);
}

Value divide_large(const Call& call, const Value& dividend, const Value& divisor) {
  Context& context = call.context;
  const Value common = call.send(dividend, "gcd", {divisor});
  const Value a = call.send(dividend, "/", {common});
  const Value b = call.send(divisor, "/", {common});
  if (!context.builder.reachable) return {};
  const Id is_negative = context.integers.is_negative(call[0].integer);
  const Value size = context.flow.either(
      is_divided_exactly(call, a, b),
      [&] { return divide_exactly(call, a.integer.bits, b.integer.bits); },
      [&] { return divide_roughly(context.builder, a, b); });
  const Id signs_differ = context.builder.apply(
      v1::OPCODE_XOR, {context.integers.is_negative(call.self.integer), is_negative});
  return context.flow.choose(signs_differ, call.send(size, "-@"), size);
}

}  // namespace

Value divide_integers_as_floats(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const auto roughly = [&] { return divide_roughly(builder, call.self, call[0]); };
  // Dividing by a power of two is exact, and that is the one use of a constant beyond 64 bits.
  const Int128 known = context.integers.constant_of(call[0].integer).value_or(-1);
  if (known >= 0 && (known & (known - 1)) == 0) return roughly();
  const auto size_of = [&](const Value& integer) {
    const std::optional<Int128> fixed = context.integers.constant_of(integer.integer);
    if (fixed) return context.integer(*fixed < 0 ? -*fixed : *fixed);
    return as_unsigned(context.integers.magnitude(integer.integer));
  };
  const Value dividend = size_of(call.self);
  const Value divisor = size_of(call[0]);
  const Value exact_limit = context.integer(Int128{1} << 53);
  const Id is_large =
      builder.any(call.test(dividend, ">", {exact_limit}), call.test(divisor, ">", {exact_limit}));
  return context.flow.either(
      builder.both(is_large, builder.invert(call.test(divisor, "zero?"))),
      [&] { return divide_large(call, dividend, divisor); }, roughly);
}

}  // namespace pararuby::frontend
