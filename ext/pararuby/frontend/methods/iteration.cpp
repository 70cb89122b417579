#include "ext/pararuby/frontend/methods/iteration.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>

#include "ext/pararuby/frontend/methods/arrays.h"

namespace pararuby::frontend {
namespace {

using Form = Compound::Form;

bool is_progression(const Compound& compound) {
  return compound.form == Form::kRange || compound.form == Form::kCount ||
         compound.form == Form::kSteps;
}

// Visits `first`, and goes on by `step` for as long as `has_next` says. Testing before the step
// lets a range end at the largest Integer.
void count_from(const Call& call, const Value& first, Id is_empty,
                const std::function<Id(const Value&)>& has_next,
                const std::function<Value(const Value&)>& step, const Visit& visit) {
  Flow& flow = call.context.flow;
  Flow::Local counter(flow, first);
  flow.block([&](Flow::Label& done) {
    const auto leave = [&] { return flow.jump(done); };
    flow.branch(is_empty, leave, [&] {
      flow.loop(call.place, [&](Flow::Label& next) {
        const Value current = counter.get();
        visit(current);
        flow.branch(
            has_next(current),
            [&] {
              counter.set(step(current));
              return flow.jump(next);
            },
            leave);
      });
      return Value{};
    });
    return Value{};
  });
}

// The loop that tests first, which gives the worker the counter's bounds throughout the body.
void count_below(const Call& call, const Value& first, const Value& end, const Visit& visit) {
  Flow& flow = call.context.flow;
  Flow::Local counter(flow, first);
  flow.block([&](Flow::Label& done) {
    flow.loop(call.place, [&](Flow::Label& next) {
      const Value current = counter.get();
      flow.branch(
          call.test(current, "<", {end}),
          [&] {
            visit(current);
            counter.set(call.send(current, "+", {call.context.integer(1)}));
            return flow.jump(next);
          },
          [&] { return flow.jump(done); });
    });
    return Value{};
  });
}

struct Steps {
  Value first;
  Value last;
  Value step;
  bool excludes_last;

  [[nodiscard]] bool has_floats() const {
    return first.may_be(kFloat) || last.may_be(kFloat) || step.may_be(kFloat);
  }
};

void step_integers(const Call& call, const Steps& steps, const Visit& visit) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const auto advance = [&](const Value& current) { return call.send(current, "+", {steps.step}); };
  if (steps.last.must_be(kNil)) {
    count_from(
        call, steps.first, kNo, [](const Value&) { return kYes; }, advance, visit);
    return;
  }
  const std::optional<Int128> stride = context.integers.constant_of(steps.step.integer);
  if (stride == 1 && steps.excludes_last) {
    count_below(call, steps.first, steps.last, visit);
    return;
  }
  const Id descends = context.integers.is_negative(steps.step.integer);
  const bool is_unit = stride && (*stride == 1 || *stride == -1);
  const auto is_within = [&](const Value& number, bool strictly) {
    return context.truth(context.flow.either(
        descends, [&] { return call.send(number, strictly ? ">" : ">=", {steps.last}); },
        [&] { return call.send(number, strictly ? "<" : "<=", {steps.last}); }));
  };
  const auto has_next = [&](const Value& current) {
    // A Float limit, as in `1.upto(2.5)`, lies between the Integers.
    if (!steps.last.must_be(kInteger)) return is_within(advance(current), steps.excludes_last);
    if (is_unit && !steps.excludes_last) return is_within(current, true);
    const auto minus = [&](Id a, Id b) {
      return builder.apply(v1::OPCODE_WRAPPING_SUBTRACT, {a, b});
    };
    const auto upward = [&](Id a) {
      return builder.select(descends, minus(builder.integer(0), a), a);
    };
    const Id gap = upward(minus(context.integers.narrow(steps.last.integer),
                                context.integers.narrow(current.integer)));
    const Id size = upward(context.integers.narrow(steps.step.integer));
    return steps.excludes_last
               ? builder.apply(v1::OPCODE_LESS_UNSIGNED, {size, gap})
               : builder.invert(builder.apply(v1::OPCODE_LESS_UNSIGNED, {gap, size}));
  };
  count_from(call, steps.first, builder.invert(is_within(steps.first, steps.excludes_last)),
             has_next, advance, visit);
}

// Ruby does not add up a Float step. It counts the steps, allowing for rounding, and multiplies.
struct FloatSteps {
  Id first;
  Id last;
  Id unit;
  Id descends;
  Id is_endless_unit = kNo;
  Id whole = kAbsent;  // how many steps follow the first number
  Id is_empty = kNo;

  Id before(Builder& builder, Id a, Id b) const {
    return builder.select(descends, builder.less(b, a), builder.less(a, b));
  }
  Id at(Builder& builder, Id number) const {
    return builder.apply(v1::OPCODE_ADD,
                         {builder.apply(v1::OPCODE_MULTIPLY, {number, unit}), first});
  }
};

FloatSteps count_floats(Builder& builder, const Steps& steps) {
  const auto real = [&](const Value& number) {
    return to_real(builder, number, Precision::kDouble);
  };
  const auto size = [&](Id a) { return builder.apply(v1::OPCODE_ABSOLUTE, {a}); };
  const auto plus = [&](Id a, Id b) { return builder.apply(v1::OPCODE_ADD, {a, b}); };
  const auto minus = [&](Id a, Id b) { return builder.apply(v1::OPCODE_SUBTRACT, {a, b}); };
  const auto times = [&](Id a, Id b) { return builder.apply(v1::OPCODE_MULTIPLY, {a, b}); };
  const auto over = [&](Id a, Id b) { return builder.apply(v1::OPCODE_DIVIDE, {a, b}); };
  const Id zero = builder.real(0);
  const Id one = builder.real(1);
  const Id first = real(steps.first);
  const Id unit = real(steps.step);
  const Id descends = builder.less(unit, zero);
  const Id last = steps.last.must_be(kNil)
                      ? builder.select(descends, builder.real(-HUGE_VAL), builder.real(HUGE_VAL))
                      : real(steps.last);
  FloatSteps floats{first, last, unit, descends};

  const Id span = over(minus(last, first), unit);
  const Id spread = plus(plus(size(first), size(last)), size(minus(last, first)));
  Id slack = times(over(spread, size(unit)), builder.real(DBL_EPSILON));
  slack = builder.select(builder.less(builder.real(0.5), slack), builder.real(0.5), slack);
  Id whole = builder.apply(v1::OPCODE_FLOOR, {plus(span, slack)});
  Id is_empty = builder.less(span, zero);
  if (steps.excludes_last) {
    whole = builder.select(builder.less(span, one), zero,
                           builder.apply(v1::OPCODE_FLOOR, {minus(span, slack)}));
    whole = builder.select(floats.before(builder, floats.at(builder, plus(whole, one)), last),
                           plus(whole, one), whole);
    is_empty = builder.at_most(span, zero);
  }
  floats.is_endless_unit = builder.equal(size(unit), builder.real(HUGE_VAL));
  floats.whole = builder.select(floats.is_endless_unit, zero, whole);
  floats.is_empty = builder.select(floats.is_endless_unit, floats.before(builder, last, first),
                                   builder.any(is_empty, builder.is_nan(whole)));
  return floats;
}

void step_floats(const Call& call, const Steps& steps, const Visit& visit) {
  Builder& builder = call.context.builder;
  const FloatSteps floats = count_floats(builder, steps);
  const Precision precision =
      std::max({steps.first.precision, steps.last.precision, steps.step.precision});
  count_from(
      call, Value::of(builder.real(0), Precision::kDouble), floats.is_empty,
      [&](const Value& number) { return builder.less(number.real, floats.whole); },
      [&](const Value& number) { return call.send(number, "+", {call.context.integer(1)}); },
      [&](const Value& number) {
        const Id value =
            builder.select(floats.is_endless_unit, floats.first, floats.at(builder, number.real));
        const Id capped =
            builder.select(floats.before(builder, floats.last, value), floats.last, value);
        visit(Value::of(builder.convert(capped, type_of(precision)), precision));
      });
}

Value size_of_floats(const Call& call, const Steps& steps) {
  Context& context = call.context;
  const FloatSteps floats = count_floats(context.builder, steps);
  return context.flow.either(
      floats.is_empty, [&] { return context.integer(0); },
      [&] {
        const Id count =
            context.builder.apply(v1::OPCODE_ADD, {floats.whole, context.builder.real(1)});
        return whole_to_integer(context, count);
      });
}

Value size_of_integers(const Call& call, const Steps& steps) {
  Context& context = call.context;
  const Id descends = context.integers.is_negative(steps.step.integer);
  const Value low = context.flow.choose(descends, steps.last, steps.first);
  const Value high = context.flow.choose(descends, steps.first, steps.last);
  return context.flow.either(
      call.test(low, steps.excludes_last ? "<" : "<=", {high}),
      [&] {
        const Value gap =
            call.send(steps.excludes_last ? call.send(high, "pred") : high, "-", {low});
        return call.send(call.send(gap, "/", {call.send(steps.step, "abs")}), "succ");
      },
      [&] { return context.integer(0); });
}

// Calls `use` with steps whose parts have one class each. They are numbers, but the last may be
// nil.
Value split_steps(const Call& call, const Compound& source,
                  const std::function<Value(const Steps&)>& use) {
  Context& context = call.context;
  Flow& flow = context.flow;
  const Value step = source.form != Form::kRange ? source.items[2] : context.integer(1);
  return flow.split(source.items[0], [&](const Value& first) {
    return flow.split(source.items[1], [&](const Value& last) {
      return flow.split(step, [&](const Value& stride) {
        if (source.form != Form::kSteps && !first.may_be(kInteger))
          return wrong_type(context, first);
        refuse_if_convertible(context, last);
        refuse_if_convertible(context, stride);
        if (!first.may_be_number() || !stride.may_be_number() ||
            !(last.may_be_number() || last.may_be(kNil))) {
          return context.fail(v1::FAULT_KIND_INCOMPARABLE);
        }
        return use({first, last, stride, source.excludes_end()});
      });
    });
  });
}

void for_each_step(const Call& call, const Compound& source, const Visit& visit) {
  split_steps(call, source, [&](const Steps& steps) {
    (source.form == Form::kSteps && steps.has_floats() ? step_floats : step_integers)(call, steps,
                                                                                      visit);
    return Value::nil();
  });
}

}  // namespace

void for_each_below(const Call& call, Id count, const Visit& visit) {
  count_below(call, call.context.integer(0), Value::of(Integer{count}), visit);
}

void for_each(const Call& call, const Value& source, const Visit& visit) {
  Context& context = call.context;
  const Compound& compound = *source.compound;
  if (is_progression(compound)) {
    for_each_step(call, compound, visit);
  } else if (class_of(context, source) == kNdArray) {
    for_each_below(call, scalar_count(context, compound), [&](const Value& position) {
      visit(scalar_at(context, compound, position.integer.bits));
    });
  } else if (compound.form == Form::kView || compound.extent > kUnrolledLength) {
    for_each_below(call, length_of(context, compound), [&](const Value& position) {
      visit(element_of(context, compound, position.integer.bits));
    });
  } else {
    for (std::size_t i = 0; i < compound.extent; ++i) {
      context.flow.copy(i, [&] {
        visit(element_of(context, compound, context.integers.constant(i).bits));
        return Value{};
      });
    }
  }
}

Value size_of_progression(const Call& call, const Compound& source) {
  Compound closed = source;
  for (const std::size_t end : {0, 1}) closed.items[end] = closed_end(call, source.items[end]);
  if (source.form == Form::kRange && source.items[0].may_be(kFloat)) {
    call.context.builder.refuse(
        "Ruby versions disagree on the `size` of a Range that starts at a Float; write "
        "`range.step(1).size`");
  }
  return split_steps(call, closed, [&](const Steps& steps) {
    return steps.has_floats() ? size_of_floats(call, steps) : size_of_integers(call, steps);
  });
}

Value closed_end(const Call& call, const Value& end) {
  Builder& builder = call.context.builder;
  if (end.flaw != nullptr) builder.refuse(end.flaw);
  if (end.must_be(kNil)) {
    builder.refuse("`" + std::string(call.name) + "` has no answer for a Range with an open end");
  }
  builder.check(end.is[kNil], v1::FAULT_KIND_OVERFLOW);
  return end.without({kNil});
}

bool assume_not_empty(Context& context, const Value& source) {
  const Compound& compound = *source.compound;
  const auto is_at_least = [&](Id integer, std::int64_t lowest) {
    const std::optional<std::int64_t> known = context.builder.integer_constant(integer);
    return known ? *known >= lowest : context.captures.assume_at_least(integer, lowest);
  };
  if (!is_progression(compound)) {
    const bool has_rows = class_of(context, source) == kNdArray &&
                          compound.extent + 1 != context.captures[compound.identity].shape.size();
    return !has_rows && is_at_least(length_of(context, compound), 1);
  }
  if (!std::ranges::all_of(compound.items, &Value::must_be_narrow)) return false;
  const auto constant = [&](std::size_t item) {
    return context.builder.integer_constant(compound.items[item].integer.bits);
  };
  const std::optional<std::int64_t> first = constant(0);
  return first && *first < INT64_MAX && (compound.form == Form::kRange || constant(2) > 0) &&
         is_at_least(compound.items[1].integer.bits, *first + (compound.excludes_end() ? 1 : 0));
}

std::vector<Value> fixed_elements(const Call& call, const Value& source) {
  Context& context = call.context;
  const Compound& compound = *source.compound;
  if (!is_progression(compound)) return items_of(context, source);
  std::vector<Int128> numbers;
  for (const Value& item : compound.items) {
    const std::string what =
        "this Range becomes an Array, as it would not for `sum { }` or `each`, so each of its ends";
    if (!item.must_be(kInteger)) context.builder.refuse(what + " must be an Integer");
    numbers.push_back(context.captures.fix(context.integers.narrow(item.integer), what));
  }
  const Int128 step = numbers.size() > 2 ? numbers[2] : 1;
  const Int128 sign = step < 0 ? -1 : 1;
  std::vector<Value> elements;
  for (Int128 number = numbers[0];
       (numbers[1] - number) * sign >= (compound.excludes_end() ? 1 : 0); number += step) {
    if (elements.size() == kMostItems) {
      context.builder.refuse("a range of over " + std::to_string(kMostItems) +
                             " cannot become an Array; use `sum`, `each` or Array.new");
    }
    elements.push_back(context.integer(number));
  }
  return elements;
}

}  // namespace pararuby::frontend
