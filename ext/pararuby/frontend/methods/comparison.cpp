#include <algorithm>
#include <array>
#include <cmath>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"

// Comparisons and predicates.
namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

enum class Relation { kEqual, kLess, kAtMost };

Id relate_reals(Builder& builder, Relation relation, Id a, Id b) {
  if (relation == Relation::kEqual) return builder.equal(a, b);
  return relation == Relation::kLess ? builder.less(a, b) : builder.at_most(a, b);
}

Id relate_integers(Context& context, Relation relation, Integer a, Integer b) {
  Integers& integers = context.integers;
  if (relation == Relation::kEqual) return integers.equal(a, b);
  if (relation == Relation::kLess) return integers.less(a, b);
  const bool plain =
      !a.is_wide() && !b.is_wide() && !(integers.constant_of(a) && integers.constant_of(b));
  return plain ? context.builder.at_most(a.bits, b.bits)
               : context.builder.invert(integers.less(b, a));
}

// Whether comparing an Integer with a Float as two doubles is sure to be exact.
bool compares_as_doubles(Context& context, const Value& integer, Id real) {
  const std::optional<Int128> whole = context.integers.constant_of(integer.integer);
  const std::optional<double> known = context.builder.float_constant(real);
  return (whole && std::fabs(static_cast<double>(*whole)) < 0x1p126 &&
          static_cast<Int128>(static_cast<double>(*whole)) == *whole) ||
         (known && !(std::fabs(*known) >= 0x1p53 && std::isfinite(*known)));
}

// For two numbers of one class each. Ruby compares an Integer with a Float exactly.
Id relate(Context& context, Relation relation, const Value& a, const Value& b) {
  Builder& builder = context.builder;
  if (a.may_be(kInteger) && b.may_be(kInteger)) {
    return relate_integers(context, relation, a.integer, b.integer);
  }
  const bool singles = a.precision == Precision::kSingle && b.precision == Precision::kSingle;
  const Precision precision = singles ? Precision::kSingle : Precision::kDouble;
  const Id x = to_real(builder, a, precision);
  const Id y = to_real(builder, b, precision);
  const Id roughly = relate_reals(builder, relation, x, y);
  if (a.may_be(kFloat) && b.may_be(kFloat)) return roughly;
  const bool integer_first = a.may_be(kInteger);
  const Value& integer = integer_first ? a : b;
  const Id real = integer_first ? y : x;
  if (compares_as_doubles(context, integer, real)) return roughly;
  // Rounding keeps order, so only a tie can be wrong, and then the Float is a whole number.
  const auto exactly = [&] {
    const Id beyond = builder.at_most(builder.real(0x1p64), real);
    const Integer whole = context.integers.from_whole(real);
    const Id related = integer_first ? relate_integers(context, relation, integer.integer, whole)
                                     : relate_integers(context, relation, whole, integer.integer);
    return context.boolean(builder.select(
        beyond, integer_first && relation != Relation::kEqual ? kYes : kNo, related));
  };
  return context.truth(
      context.flow.either(builder.equal(x, y), exactly, [&] { return context.boolean(roughly); }));
}

Value compare(const Call& call) {
  Context& context = call.context;
  refuse_if_convertible(context, call[0]);
  if (!call[0].may_be_number()) return context.fail(v1::FAULT_KIND_INCOMPARABLE);
  const Relation relation = call.name.ends_with('=') ? Relation::kAtMost : Relation::kLess;
  return context.boolean(call.name.starts_with('<')
                             ? relate(context, relation, call.self, call[0])
                             : relate(context, relation, call[0], call.self));
}

Id compounds_equal(const Call& call) {
  Context& context = call.context;
  const Compound& a = *call.self.compound;
  const Compound& b = *call[0].compound;
  const Receiver left = class_of(context, call.self);
  if (left != class_of(context, call[0])) return kNo;
  const bool symbols = left == kOtherObject && (a.identity < 0 || b.identity < 0);
  if (symbols) return a.identity == b.identity ? kYes : kNo;
  if (left != kArray) {
    context.builder.refuse(
        "only numbers, true, false, nil, Symbols and Arrays can be compared in "
        "a block; compare these before it");
  }
  const std::vector<Value> ours = items_of(context, call.self);
  const std::vector<Value> theirs = items_of(context, call[0]);
  Id same = ours.size() == theirs.size() ? kYes : kNo;
  for (std::size_t i = 0; i < ours.size() && same != kNo; ++i) {
    same = context.builder.both(same, is_member(call, ours[i], theirs[i], same));
  }
  return same;
}

Value equals(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const Value& a = call.self;
  const Value& b = call[0];
  // Ruby would ask the object, which may have its own idea of equality.
  for (const auto& [number, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (number->may_be_number() && class_of(context, *other) == kOtherObject &&
        other->compound->identity > 0) {
      builder.refuse("a number cannot be compared with this object; compare it with a member");
    }
  }
  Id same = builder.both(a.is[kNil], b.is[kNil]);
  if (a.may_be_number() && b.may_be_number()) same = relate(context, Relation::kEqual, a, b);
  if (a.may_be_bool() && b.may_be_bool()) {
    same = builder.invert(builder.apply(v1::OPCODE_XOR, {a.is[kTrue], b.is[kTrue]}));
  }
  if (a.compound && b.compound) same = compounds_equal(call);
  return context.boolean(call.name == "!=" ? builder.invert(same) : same);
}

Value order_arrays(const Call& call) {
  Context& context = call.context;
  const std::vector<Value> ours = items_of(context, call.self);
  const std::vector<Value> theirs = items_of(context, call[0]);
  Value order = context.integer(std::clamp<Int128>(std::ssize(ours) - std::ssize(theirs), -1, 1));
  for (std::size_t i = std::min(ours.size(), theirs.size()); i-- > 0;) {
    const Value here = call.send(ours[i], "<=>", {theirs[i]});
    order = context.flow.choose(call.test(here, "==", {context.integer(0)}), order, here);
  }
  return order;
}

Value order(const Call& call) {
  Context& context = call.context;
  const Value& a = call.self;
  const Value& b = call[0];
  if (class_of(context, a) == kArray && class_of(context, b) == kArray) return order_arrays(call);
  Flow& flow = context.flow;
  if (!a.may_be_number() || !b.may_be_number()) {
    return flow.choose(call.test(a, "==", {b}), context.integer(0), Value::nil());
  }
  const Value sign = flow.choose(
      relate(context, Relation::kLess, a, b), context.integer(-1),
      flow.choose(relate(context, Relation::kLess, b, a), context.integer(1), context.integer(0)));
  const Id unordered = holds_nan(context.builder, a, b);
  return flow.choose(unordered, Value::nil(), sign);
}

Value is_between(const Call& call) {
  Context& context = call.context;
  const auto within = [&](const Value& low, const Value& high) {
    context.builder.check(holds_nan(context.builder, low, high), v1::FAULT_KIND_INCOMPARABLE);
    return context.builder.invert(precedes(call, high, low));
  };
  const Id above = within(call[0], call.self);
  // Ruby does not look at the second bound once the first has decided, so it cannot raise then.
  if (call[1].must_be(kInteger) || context.builder.float_constant(call[1].real) > -HUGE_VAL) {
    return context.boolean(context.builder.both(above, within(call.self, call[1])));
  }
  return context.flow.either(
      above, [&] { return context.boolean(within(call.self, call[1])); },
      [&] { return context.boolean(kNo); });
}

Value clamp(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  std::vector<Value> bounds = call.arguments;
  if (bounds.size() == 1) {
    if (class_of(context, call[0]) != kRange) return wrong_type(context, call[0]);
    bounds = call[0].compound->items;
    if (call[0].compound->excludes_end())
      builder.check(builder.invert(bounds[1].is[kNil]), v1::FAULT_KIND_BAD_ARGUMENT);
    return call.send(call.self, "clamp", bounds);
  }
  const bool has_low = !bounds[0].may_be(kNil);
  const bool has_high = !bounds[1].may_be(kNil);
  if (!has_low && !has_high) return call.self;
  builder.check(
      builder.any(holds_nan(builder, call.self), holds_nan(builder, bounds[0], bounds[1])),
      v1::FAULT_KIND_INCOMPARABLE);
  if (has_low && has_high)
    builder.check(precedes(call, bounds[1], bounds[0]), v1::FAULT_KIND_BAD_ARGUMENT);
  Value result = call.self;
  if (has_high)
    result = context.flow.choose(precedes(call, bounds[1], call.self), bounds[1], result);
  if (has_low)
    result = context.flow.choose(precedes(call, call.self, bounds[0]), bounds[0], result);
  return result;
}

Value compare_with_zero(const Call& call) {
  const std::string_view relation = call.name == "zero?"       ? "=="
                                    : call.name == "positive?" ? ">"
                                                               : "<";
  return call.send(call.self, relation, {call.context.integer(0)});
}

Value is_finite(const Call& call) {
  Context& context = call.context;
  return context.boolean(call.self.may_be(kFloat) ? context.builder.is_finite(call.self.real)
                                                  : kYes);
}

Value infinity_sign(const Call& call) {
  Context& context = call.context;
  const Id ordinary =
      context.builder.any(context.truth(is_finite(call)), holds_nan(context.builder, call.self));
  return context.flow.choose(ordinary, Value::nil(),
                             context.flow.choose(call.test(call.self, "negative?"),
                                                 context.integer(-1), context.integer(1)));
}

// The second argument is the set of classes that pass.
Value is_of_class(const Call& call) {
  Context& context = call.context;
  const Receiver receiver = class_of(context, call[0]);
  if (receiver >= kNdArray) context.builder.refuse("test this object's class before the block");
  const auto passing = static_cast<unsigned>(*context.integers.constant_of(call[1].integer));
  const auto passes = [&](unsigned one) { return (passing & one) != 0 ? kYes : kNo; };
  if (!call[0].may_be_bool()) return context.boolean(passes(receiver));
  return context.boolean(
      context.builder.select(call[0].is[kTrue], passes(kTrueClass), passes(kFalseClass)));
}

constexpr std::array kComparisons{
    Method{"< <= > >=", kNumber, 1, 1, Takes::kOneClassEach, compare},
    Method{"== !=", kAnything, 1, 1, Takes::kOneClassEach, equals},
    Method{"===", kAnything & ~kRange, 1, 1, Takes::kOneClassEach, equals},
    Method{"eql?", kNumber | kLogical, 1, 1, Takes::kOneClassEach,
           [](const Call& call) {
             const bool alike = call.self.may_be(kFloat) == call[0].may_be(kFloat);
             return alike ? equals(call) : call.context.boolean(kNo);
           }},
    Method{"<=>", kNumber | kLogical | kArray, 1, 1, Takes::kOneClassEach, order},
    Method{"between?", kNumber, 2, 2, Takes::kOneClassEach, is_between},
    Method{"clamp", kNumber, 1, 2, Takes::kOneClassEach, clamp},
    Method{"zero? positive? negative?", kNumber, 0, 0, Takes::kAny, compare_with_zero},
    Method{"nonzero?", kNumber, 0, 0, Takes::kAny,
           [](const Call& call) {
             return call.context.flow.choose(call.test(call.self, "zero?"), Value::nil(),
                                             call.self);
           }},
    Method{"nan?", kFloatClass, 0, 0, Takes::kAny,
           [](const Call& call) {
             return call.context.boolean(holds_nan(call.context.builder, call.self));
           }},
    Method{"finite?", kNumber, 0, 0, Takes::kAny, is_finite},
    Method{"infinite?", kNumber, 0, 0, Takes::kAny, infinity_sign},
    Method{"integer?", kNumber, 0, 0, Takes::kAny,
           [](const Call& call) { return call.context.boolean(call.self.is[kInteger]); }},
    Method{"nil?", kAnything, 0, 0, Takes::kAny,
           [](const Call& call) { return call.context.boolean(call.self.is[kNil]); }},
    Method{"!", kAnything, 0, 0, Takes::kAny,
           [](const Call& call) {
             return call.context.boolean(
                 call.context.builder.invert(call.context.truth(call.self)));
           }},
    Method{"Object.is_a?", kFunction, 2, 2, Takes::kOneClassEach, is_of_class},
};

}  // namespace

Id is_member(const Call& call, const Value& a, const Value& b, Id is_asked) {
  Builder& builder = call.context.builder;
  if (a.may_be(kFloat) && b.may_be(kFloat)) {
    const Id are_nan = builder.both(holds_nan(builder, a), holds_nan(builder, b));
    builder.check(builder.both(is_asked, are_nan), v1::FAULT_KIND_INCOMPARABLE);
  }
  return call.test(a, "==", {b});
}

Id holds_nan(Builder& builder, const Value& value) {
  return value.may_be(kFloat) ? builder.both(value.is[kFloat], builder.is_nan(value.real)) : kNo;
}

Id holds_nan(Builder& builder, const Value& a, const Value& b) {
  return builder.any(holds_nan(builder, a), holds_nan(builder, b));
}

Id precedes(const Call& call, const Value& a, const Value& b) {
  Context& context = call.context;
  if (a.must_be_number() && b.must_be_number()) return call.test(a, "<", {b});
  const Value sign = call.send(a, "<=>", {b});
  const Id has_nan = holds_nan(context.builder, a, b);
  context.builder.check(context.builder.both(sign.is[kNil], context.builder.invert(has_nan)),
                        v1::FAULT_KIND_INCOMPARABLE);
  return call.test(sign, "==", {context.integer(-1)});
}

std::span<const Method> comparison_methods() { return kComparisons; }

}  // namespace pararuby::frontend
