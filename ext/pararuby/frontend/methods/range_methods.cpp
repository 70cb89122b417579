#include <array>
#include <string>

#include "ext/pararuby/frontend/methods/iteration.h"
#include "ext/pararuby/frontend/methods/methods.h"

// Range, and the methods that count: `times`, `upto`, `downto`, `step` and `loop`.
namespace pararuby::frontend {
namespace {

using Form = Compound::Form;
using Takes = Method::Takes;

// Runs the call's block over the progression, or gives its Enumerator.
Value progress(const Call& call, Form form, std::vector<Value> items, bool excludes_last = false) {
  Value progression = Value::of(Compound{form, std::move(items), excludes_last ? 1 : 0});
  if (call.block == nullptr) return progression;
  for_each(call, progression, [&](const Value& number) { (*call.block)({number}); });
  return call.self;
}

bool excludes_end(const Call& call) { return call.self.compound->excludes_end(); }
const Value& first_of(const Call& call) { return call.self.compound->items[0]; }
const Value& last_of(const Call& call) { return call.self.compound->items[1]; }

Value times(const Call& call) {
  Context& context = call.context;
  return progress(call, Form::kCount, {context.integer(0), call.self, context.integer(1)}, true);
}

Value count_to(const Call& call) {
  Context& context = call.context;
  context.builder.check(call[0].is[kNil], v1::FAULT_KIND_INCOMPARABLE);
  return progress(
      call, Form::kCount,
      {call.self, call[0].without({kNil}), context.integer(call.name == "upto" ? 1 : -1)});
}

// An Enumerator takes a step of nil for 1.
Value step_size(const Call& call, std::size_t position) {
  Context& context = call.context;
  if (call.arguments.size() <= position) return context.integer(1);
  const Value& step = call[position];
  context.builder.check(call.test(step, "==", {context.integer(0)}), v1::FAULT_KIND_BAD_ARGUMENT);
  if (call.block != nullptr) return step;
  return context.flow.choose(step.is[kNil], context.integer(1), step.without({kNil}));
}

Value step_number(const Call& call) {
  const Value last = call.arguments.empty() ? Value::nil() : call[0];
  return progress(call, Form::kSteps, {call.self, last, step_size(call, 1)});
}

Value step_range(const Call& call) {
  const Value step = step_size(call, 0);
  if (call.block != nullptr && call.has(kRaisesIfDescending)) {
    call.context.builder.check(call.test(step, "<", {call.context.integer(0)}),
                               v1::FAULT_KIND_BAD_ARGUMENT);
  }
  return progress(call, Form::kSteps, {first_of(call), last_of(call), step}, excludes_end(call));
}

Value forever(const Call& call) {
  if (call.block == nullptr) call.context.builder.refuse("`loop` needs a block");
  call.context.flow.loop(call.place, [&](Flow::Label& /*next*/) { (*call.block)({}); });
  return {};
}

Value covers(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  if (class_of(context, call[0]) == kRange && (call.name == "cover?" || call.has(kMatchesRanges))) {
    builder.refuse("`" + std::string(call.name) +
                   "` takes a number in a block; compare the ends of the ranges");
  }
  refuse_if_convertible(context, call[0]);
  const Id unbounded = builder.both(first_of(call).is[kNil], last_of(call).is[kNil]);
  const bool iterates = !call[0].may_be_number() && call.name != "cover?" && call.name != "===";
  if (iterates || call.has(kRaisesIfUnbounded)) {
    builder.check(unbounded, v1::FAULT_KIND_WRONG_TYPE, builder.integer(kNil));
  }
  if (!call[0].may_be_number()) return context.boolean(unbounded);
  const auto allows = [&](const Value& bound, std::string_view relation) {
    return context.truth(context.flow.split(bound, [&](const Value& part) {
      return part.may_be(kNil) ? context.boolean(kYes) : call.send(call[0], relation, {part});
    }));
  };
  return context.boolean(builder.both(allows(first_of(call), ">="),
                                      allows(last_of(call), excludes_end(call) ? "<" : "<=")));
}

// The call as Enumerable has it.
Value elementwise(const Call& call) {
  Call counting = call;
  counting.self = Value::of(Compound{Form::kCount,
                                     {first_of(call), last_of(call), call.context.integer(1)},
                                     call.self.compound->identity});
  return dispatch(counting, kEnumerator, 0);
}

// Makes the call on a Range with these ends, once for each pair of classes that they may have.
Value split_ends(const Call& call, const Value& first, const Value& last,
                 Value (*run)(const Call&)) {
  Flow& flow = call.context.flow;
  return flow.split(first, [&](const Value& one_first) {
    return flow.split(last, [&](const Value& one_last) {
      Call narrowed = call;
      narrowed.self =
          Value::of(Compound{Form::kRange, {one_first, one_last}, call.self.compound->identity});
      return run(narrowed);
    });
  });
}

bool is_of_integers(const Call& call) {
  return first_of(call).must_be(kInteger) && last_of(call).must_be(kInteger);
}

// `closed` gets the last element of a Range of Integers that has one.
Value in_closed_form(const Call& call, const Value& if_empty,
                     const std::function<Value(const Value&)>& closed) {
  return call.context.flow.either(
      call.test(first_of(call), excludes_end(call) ? "<" : "<=", {last_of(call)}),
      [&] { return closed(excludes_end(call) ? call.send(last_of(call), "pred") : last_of(call)); },
      [&] { return if_empty; });
}

Value progression_size(const Call& call) { return size_of_progression(call, *call.self.compound); }

Value range_count(const Call& call) {
  if (call.block != nullptr || !call.arguments.empty()) return elementwise(call);
  const Value first = closed_end(call, first_of(call));
  return split_ends(call, first, closed_end(call, last_of(call)), [](const Call& one) {
    const bool is_size =
        one.has(kCountIsSize) ? first_of(one).must_be(kInteger) : is_of_integers(one);
    return is_size ? progression_size(one) : elementwise(one);
  });
}

Value sum_without_block(const Call& call) {
  Context& context = call.context;
  const Value start = call.arguments.empty() ? context.integer(0) : call[0];
  if (!is_of_integers(call) || !(start.must_be(kInteger) || call.has(kClosedRangeSum))) {
    return elementwise(call);
  }
  return in_closed_form(call, start, [&](const Value& last) {
    // Each factor is within the total, so only that can overflow.
    const Value count = call.send(call.send(last, "-", {first_of(call)}), "succ");
    const Value half = call.send(count, "/", {context.integer(2)});
    const Value total = context.flow.either(
        call.test(count, "even?"),
        [&] { return call.send(half, "*", {call.send(first_of(call), "+", {last})}); },
        [&] { return call.send(count, "*", {call.send(first_of(call), "+", {half})}); });
    return call.arguments.empty() ? total : call.send(start, "+", {total});
  });
}

Value range_sum(const Call& call) {
  if (call.block != nullptr) return elementwise(call);
  return split_ends(call, first_of(call), last_of(call), sum_without_block);
}

Value least_of_range(const Call& call) {
  if (last_of(call).may_be(kNil)) return first_of(call);
  const Id inhabited = call.test(first_of(call), excludes_end(call) ? "<" : "<=", {last_of(call)});
  return call.context.flow.choose(inhabited, first_of(call), Value::nil());
}

Value greatest_of_range(const Call& call) {
  Builder& builder = call.context.builder;
  if (is_of_integers(call)) {
    return in_closed_form(call, Value::nil(), [](const Value& last) { return last; });
  }
  const bool is_beginless = first_of(call).may_be(kNil);
  if (is_beginless && excludes_end(call)) {
    builder.refuse("Ruby versions disagree on the `max` of `nil...last`; write `last - 1`");
  }
  const Id inhabited = is_beginless ? kYes : call.test(first_of(call), "<=", {last_of(call)});
  if (excludes_end(call))
    builder.check(inhabited, v1::FAULT_KIND_WRONG_TYPE, builder.integer(kFloat));
  return call.context.flow.choose(inhabited, last_of(call), Value::nil());
}

Value range_extreme(const Call& call) {
  if (call.name == "min" && call.block == nullptr) {
    return split_ends(call, closed_end(call, first_of(call)), last_of(call), least_of_range);
  }
  const Value last = closed_end(call, last_of(call));
  return call.block != nullptr ? elementwise(call)
                               : split_ends(call, first_of(call), last, greatest_of_range);
}

Value reverse_each(const Call& call) {
  if (!is_of_integers(call)) {
    call.context.builder.refuse("`reverse_each` needs a Range of Integers");
  }
  const Value last = excludes_end(call) ? call.send(last_of(call), "pred") : last_of(call);
  return progress(call, Form::kCount, {last, first_of(call), call.context.integer(-1)});
}

constexpr std::array kRangeMethods{
    Method{"times", kIntegerClass, 0, 0, Takes::kAny, times},
    Method{"upto downto", kIntegerClass, 1, 1, Takes::kAny, count_to},
    Method{"step", kNumber, 0, 2, Takes::kAny, step_number},
    Method{"step %", kRange, 0, 1, Takes::kAny, step_range},
    Method{"Kernel.loop", kFunction, 0, 0, Takes::kAny, forever},
    Method{"=== include? member? cover?", kRange, 1, 1, Takes::kOneClassEach, covers},
    Method{"begin", kRange, 0, 0, Takes::kAny, [](const Call& call) { return first_of(call); }},
    Method{"end", kRange, 0, 0, Takes::kAny, [](const Call& call) { return last_of(call); }},
    Method{"first last", kRange, 0, 0, Takes::kAny,
           [](const Call& call) {
             return closed_end(call, call.name == "first" ? first_of(call) : last_of(call));
           }},
    Method{"exclude_end?", kRange, 0, 0, Takes::kAny,
           [](const Call& call) { return call.context.boolean(excludes_end(call) ? kYes : kNo); }},
    Method{"size", kRange | kEnumerator, 0, 0, Takes::kAny, progression_size},
    Method{"count", kRange, 0, 1, Takes::kAny, range_count},
    Method{"sum", kRange, 0, 1, Takes::kAny, range_sum},
    Method{"min max", kRange, 0, 0, Takes::kAny, range_extreme},
    Method{"reverse_each", kRange, 0, 0, Takes::kAny, reverse_each},
};

}  // namespace

std::span<const Method> range_methods() { return kRangeMethods; }

}  // namespace pararuby::frontend
