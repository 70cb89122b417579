#include <algorithm>
#include <array>
#include <string>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/iteration.h"
#include "ext/pararuby/frontend/methods/methods.h"

// Ruby's Enumerable, for Arrays, NDArrays, Ranges and Enumerators alike.
namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

const Yield& block_of(const Call& call) {
  if (call.block == nullptr) {
    call.context.builder.refuse("`" + std::string(call.name) +
                                "` needs its block directly. Only `times`, `upto`, `downto`, "
                                "`step` and `each_index` can be "
                                "chained, as in `a.each_index.min_by { |i| a[i] }`");
  }
  return *call.block;
}

Value mapped(const Call& call, const Value& element) {
  return call.block != nullptr ? (*call.block)({element}) : element;
}

// Whether an element passes the call's pattern or block, or is truthy.
Id passes(const Call& call, const Value& element, std::string_view comparison = "===") {
  if (call.arguments.empty()) return call.context.truth(mapped(call, element));
  if (comparison == "==" && class_of(call.context, call.self) == kArray) {
    return is_member(call, call[0], element);
  }
  return call.test(call[0], comparison, {element});
}

// Like `for_each`, with each element's position.
void for_each_with_index(const Call& call,
                         const std::function<void(const Value&, const Value&)>& visit) {
  Flow::Local index(call.context.flow, call.context.integer(0));
  for_each(call, call.self, [&](const Value& element) {
    const Value position = index.get();
    visit(element, position);
    index.set(call.send(position, "succ"));
  });
}

// Starts from the first element, through `start`, and gives nil if there is none.
Value fold_from_first(const Call& call, const std::function<Value(const Value&)>& start,
                      const std::function<Value(const Value&, const Value&)>& combine,
                      const std::function<Value(const Value&)>& finish) {
  Context& context = call.context;
  Flow::Local started(context.flow, context.boolean(kNo));
  Flow::Local total(context.flow, Value{});
  for_each(call, call.self, [&](const Value& element) {
    Value next = start(element);
    total.set(context.flow.either(
        context.truth(started.get()), [&] { return combine(total.get(), next); },
        [&] { return next; }));
    started.set(context.boolean(kYes));
  });
  return context.flow.either(
      context.truth(started.get()), [&] { return finish(total.get()); }, Value::nil);
}

Value itself(const Value& value) { return value; }

Value each(const Call& call) {
  if (call.block != nullptr) {
    for_each(call, call.self, [&](const Value& element) { (*call.block)({element}); });
  } else if (class_of(call.context, call.self) != kEnumerator) {
    block_of(call);
  }
  return call.self;
}

Value each_with_index(const Call& call) {
  const Yield& block = block_of(call);
  for_each_with_index(call, [&](const Value& element, const Value& i) { block({element, i}); });
  return call.self;
}

// What the additions of a `sum` have rounded away, which Ruby adds at the end (Kahan-Babuska).
class Compensation {
 public:
  // Adding -0.0 changes nothing, as it must for an Array, which gives `start` itself if it is
  // empty.
  Compensation(const Call& call, const Value& start)
      : builder_(call.context.builder),
        lost_(call.context.flow,
              real(builder_.real(is_array(call.context, call.self) ? -0.0 : 0.0))) {
    const Receiver receiver = class_of(call.context, call.self);
    if (receiver == kArray && call.has(kPlainSumFromFloat))
      applies_ = builder_.invert(start.is[kFloat]);
    if (receiver == kEnumerator && call.has(kPlainEnumeratorSum) && call.block == nullptr &&
        call.arguments.empty()) {
      applies_ = kNo;
    }
    if (call.context.is_for_proof) applies_ = kNo;
  }

  // Notes that `before` and `term` came to `after`.
  void add(const Value& before, const Value& term, const Value& after) {
    const Id counts = builder_.both(applies_, after.is[kFloat]);
    if (counts == kNo || is_zero(before) || is_rounded_single(term)) return;
    const Id a = to_real(builder_, before, Precision::kDouble);
    const Id b = to_real(builder_, term, Precision::kDouble);
    const Id in_order = builder_.at_most(builder_.apply(v1::OPCODE_ABSOLUTE, {b}),
                                         builder_.apply(v1::OPCODE_ABSOLUTE, {a}));
    const Id rest =
        builder_.apply(v1::OPCODE_SUBTRACT, {builder_.select(in_order, a, b), after.real});
    const Id error = builder_.apply(v1::OPCODE_ADD, {rest, builder_.select(in_order, b, a)});
    // The error is NaN just when an operand is not finite, and then Ruby leaves it out.
    const Id kept = builder_.select(builder_.both(counts, builder_.equal(error, error)), error,
                                    builder_.real(0));
    const Id lost = lost_.get().real;
    lost_.set(real(
        builder_.float_constant(lost) == 0 ? kept : builder_.apply(v1::OPCODE_ADD, {lost, kept})));
  }

  [[nodiscard]] Value applied_to(Value total) const {
    if (!total.may_be(kFloat)) return total;
    total.real = builder_.select(
        applies_, builder_.apply(v1::OPCODE_ADD, {total.real, lost_.get().real}), total.real);
    return total;
  }

 private:
  static Value real(Id id) { return Value::of(id, Precision::kDouble); }

  [[nodiscard]] bool is_zero(const Value& number) const {
    if (number.may_be(kFloat)) return number.real == builder_.real(0);
    return builder_.integer_constant(number.integer.bits) == 0 && !number.integer.is_wide();
  }

  // A term that float32 arithmetic has rounded has lost far more than a float64 total will.
  [[nodiscard]] bool is_rounded_single(const Value& term) const {
    if (term.precision != Precision::kSingle) return false;
    constexpr std::array kRounding{v1::OPCODE_ADD,    v1::OPCODE_SUBTRACT,    v1::OPCODE_MULTIPLY,
                                   v1::OPCODE_DIVIDE, v1::OPCODE_SQUARE_ROOT, v1::OPCODE_MATH};
    return std::ranges::count(kRounding, builder_.definition(term.real).opcode) != 0;
  }

  Builder& builder_;
  Flow::Local lost_;
  Id applies_ = kYes;
};

// Where Array#sum starts from a Float, it adds up the Integers that come before any other Float by
// themselves.
class LeadingIntegers {
 public:
  LeadingIntegers(const Call& call, Flow::Local& total, Compensation& compensation)
      : call_(call),
        builder_(call.context.builder),
        total_(total),
        compensation_(compensation),
        applies_(class_of(call.context, call.self) == kArray && !call.has(kPlainSumFromFloat) &&
                 !call.context.is_for_proof && total.get().may_be(kFloat)),
        leads_(call.context.flow, Value::boolean(builder_, total.get().is[kFloat])),
        held_(call.context.flow, call.context.integer(0)),
        held_high_(call.context.flow, call.context.integer(0)) {}

  // Gives what is still to be added of the term.
  Value take(const Value& term) {
    if (!applies_) return term;
    const Id takes = builder_.both(leads_.get().is[kTrue], term.is[kInteger]);
    leads_.set(Value::boolean(builder_, takes));
    if (takes == kNo) {
      release();
      return term;
    }
    const Value whole = Value::of(term.integer);
    call_.has(kSumsLeadingFixnums) ? hold_fixnum(takes, whole) : hold_exactly(takes, whole);
    return call_.context.flow.choose(takes, Value::of(builder_.real(-0.0), total_.get().precision),
                                     term);
  }

  void release() { release_unless(kNo); }

 private:
  void hold_fixnum(Id takes, const Value& whole) {
    const Id is_small = is_fixnum(whole);
    hold(held_, builder_.both(takes, is_small), whole);
    add(builder_.both(takes, builder_.invert(is_small)), real(whole));
    release_unless(builder_.both(takes, is_fixnum(held_.get())));
  }

  void hold_exactly(Id takes, const Value& whole) {
    hold(held_, takes, call_.send(whole, "&", {call_.context.integer(0xffffffff)}));
    hold(held_high_, takes, call_.send(whole, ">>", {call_.context.integer(32)}));
    release_unless(takes);
  }

  void hold(Flow::Local& sum, Id condition, const Value& whole) {
    const Id term = builder_.select(condition, whole.integer.bits, builder_.integer(0));
    sum.set(Value::of(
        Integer{builder_.apply(v1::OPCODE_WRAPPING_ADD, {sum.get().integer.bits, term})}));
  }

  void release_unless(Id keeps) {
    const bool is_empty = builder_.integer_constant(held_.get().integer.bits) == 0 &&
                          builder_.integer_constant(held_high_.get().integer.bits) == 0;
    if (is_empty) return;
    const Id high =
        builder_.apply(v1::OPCODE_MULTIPLY, {real(held_high_.get()), builder_.real(0x1p32)});
    const Id term = builder_.apply(v1::OPCODE_ADD, {high, real(held_.get())});
    add(builder_.invert(builder_.any(keeps, builder_.equal(term, builder_.real(0)))), term);
    for (Flow::Local* sum : {&held_, &held_high_}) {
      sum->set(
          Value::of(Integer{builder_.select(keeps, sum->get().integer.bits, builder_.integer(0))}));
    }
  }

  void add(Id condition, Id number) {
    Value total = total_.get();
    const Id term = builder_.select(condition, number, builder_.real(-0.0));
    total.real = builder_.apply(v1::OPCODE_ADD, {total.real, term});
    if (!call_.has(kSumsLeadingFixnums)) {
      compensation_.add(total_.get(), Value::of(term, Precision::kDouble), total);
    }
    total_.set(total);
  }

  [[nodiscard]] Id real(const Value& whole) const {
    return to_real(builder_, whole, Precision::kDouble);
  }

  [[nodiscard]] Id is_fixnum(const Value& whole) const {
    constexpr std::int64_t kLimit = std::int64_t{1} << 62;
    return builder_.both(call_.test(whole, ">=", {call_.context.integer(-kLimit)}),
                         call_.test(whole, "<", {call_.context.integer(kLimit)}));
  }

  const Call& call_;
  Builder& builder_;
  Flow::Local& total_;
  Compensation& compensation_;
  bool applies_;
  Flow::Local leads_;
  Flow::Local held_;
  Flow::Local held_high_;  // in units of 2^32
};

Value as_total(Builder& builder, Value number) {
  if (number.precision != Precision::kSingle) return number;
  number.real = to_real(builder, number, Precision::kTotal);
  number.precision = Precision::kTotal;
  return number;
}

// An NDArray's own `sum` counts true as 1.
Value term_of_sum(const Call& call, const Value& element) {
  Context& context = call.context;
  Value term = mapped(call, element);
  if (!term.must_be_bool() || class_of(context, call.self) != kNdArray) return term;
  return context.flow.choose(term.is[kTrue], context.integer(1), context.integer(0));
}

// Integers are added with wrapping, and the wraps are counted, so that only the total has to fit.
Value sum(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  Flow::Local total(context.flow,
                    call.arguments.empty() ? context.integer(0) : as_total(builder, call[0]));
  Compensation compensation(call, total.get());
  LeadingIntegers leading(call, total, compensation);
  Flow::Local wraps(context.flow, context.integer(0));
  const auto settled = [&] {
    Value exact = total.get();
    const Id wrapped = builder.invert(context.integers.is_zero(wraps.get().integer));
    if (wrapped == kNo || !exact.may_be(kInteger)) return exact;
    // NARROW faults when the sign is wrong and, like any overflow, only if the total is used.
    const Id sign = builder.apply(v1::OPCODE_XOR, {sign_of(builder, exact.integer), wrapped});
    exact.integer = {builder.apply(v1::OPCODE_NARROW, {exact.integer.bits, sign})};
    return exact;
  };
  bool adds_floats = true;
  for_each(call, call.self, [&](const Value& element) {
    const Value given = term_of_sum(call, element);
    adds_floats = adds_floats && given.must_be(kFloat);
    const Value term = leading.take(given);
    const Value before = total.get();
    if (context.is_for_proof || !before.must_be_narrow() || !term.must_be_narrow() ||
        context.integers.constant_of(before.integer) == 0) {
      if (!term.must_be_narrow()) {
        builder.check(builder.invert(context.integers.is_zero(wraps.get().integer)),
                      v1::FAULT_KIND_OVERFLOW);
      }
      total.set(call.send(before, "+", {as_total(builder, term)}));
      compensation.add(before, term, total.get());
      return;
    }
    const Id after =
        builder.apply(v1::OPCODE_WRAPPING_ADD, {before.integer.bits, term.integer.bits});
    const auto bit = [&](Id truth) {
      return builder.select(truth, builder.integer(1), builder.integer(0));
    };
    // It wrapped upward if it fell though the term was positive, and downward the other way round.
    const Id turn = builder.apply(v1::OPCODE_WRAPPING_SUBTRACT,
                                  {bit(builder.less(after, before.integer.bits)),
                                   bit(context.integers.is_negative(term.integer))});
    wraps.set(Value::of(
        Integer{builder.apply(v1::OPCODE_WRAPPING_ADD, {wraps.get().integer.bits, turn})}));
    total.set(Value::of(Integer{after}));
  });
  if (!builder.reachable) return {};
  leading.release();
  // Only an empty sum of Floats is an Integer, and that would burden all that compares it.
  const Value found = total.get();
  const bool is_float = adds_floats && found.may_be(kInteger) && found.may_be(kFloat) &&
                        assume_not_empty(context, call.self);
  return compensation.applied_to(is_float ? found.without({kInteger}) : settled());
}

Value count(const Call& call) {
  Context& context = call.context;
  Flow::Local total(context.flow, context.integer(0));
  const bool counts_all = call.block == nullptr && call.arguments.empty();
  for_each(call, call.self, [&](const Value& element) {
    const Id counted = counts_all ? kYes : passes(call, element, "==");
    total.set(call.send(total.get(), "+",
                        {context.flow.choose(counted, context.integer(1), context.integer(0))}));
  });
  return total.get();
}

// What `found` gives for the first element that `decides`, or else `otherwise`.
Value search(const Call& call, const std::function<Id(const Value&)>& decides,
             const std::function<Value(const Value&, const Value&)>& found,
             const Value& otherwise) {
  Flow& flow = call.context.flow;
  return flow.block([&](Flow::Label& done) {
    for_each_with_index(call, [&](const Value& element, const Value& position) {
      flow.either(
          decides(element), [&] { return flow.jump(done, found(element, position)); }, Value::nil);
    });
    return otherwise;
  });
}

Value quantify(const Call& call) {
  Context& context = call.context;
  const bool looks_for_one = call.name != "all?" && call.name != "none?";
  const auto decides = [&](const Value& element) {
    const Id passed = passes(call, element, call.name == "include?" ? "==" : "===");
    return call.name == "all?" ? context.builder.invert(passed) : passed;
  };
  return search(
      call, decides,
      [&](const Value&, const Value&) { return context.boolean(looks_for_one ? kYes : kNo); },
      context.boolean(looks_for_one ? kNo : kYes));
}

Value find(const Call& call) {
  if (call.arguments.empty()) block_of(call);
  return search(
      call, [&](const Value& element) { return passes(call, element, "=="); },
      [&](const Value& element, const Value& position) {
        return call.name.ends_with("index") ? position : element;
      },
      Value::nil());
}

Value reduce(const Call& call) {
  const Yield& block = block_of(call);
  const auto combine = [&](const Value& total, const Value& next) { return block({total, next}); };
  if (call.arguments.empty()) return fold_from_first(call, itself, combine, itself);
  Flow::Local total(call.context.flow, call[0]);
  for_each(call, call.self,
           [&](const Value& element) { total.set(combine(total.get(), element)); });
  return total.get();
}

// The first of tied extremes wins, and NaN wins over all.
Value extreme(const Call& call) {
  Context& context = call.context;
  const bool least = call.name == "min";
  const auto better = [&](const Value& best, const Value& next) {
    if (call.block == nullptr) {
      const Id wins = least ? precedes(call, next, best) : precedes(call, best, next);
      return context.flow.choose(context.builder.any(wins, holds_nan(context.builder, next)), next,
                                 best);
    }
    const Value order = (*call.block)({next, best});
    context.builder.check(order.is[kNil], v1::FAULT_KIND_INCOMPARABLE);
    return context.flow.choose(
        call.test(order.without({kNil}), least ? "<" : ">", {context.integer(0)}), next, best);
  };
  return fold_from_first(call, itself, better, itself);
}

Value extreme_by(const Call& call) {
  Context& context = call.context;
  const Yield& block = block_of(call);
  const auto part = [](const Value& pair, std::size_t i) { return pair.compound->items[i]; };
  return fold_from_first(
      call,
      [&](const Value& element) {
        return Value::of(Compound{.items = {block({element}), element}});
      },
      [&](const Value& best, const Value& next) {
        const bool least = call.name == "min_by";
        const Value low = part(least ? next : best, 0);
        const Value high = part(least ? best : next, 0);
        context.builder.check(holds_nan(context.builder, low, high), v1::FAULT_KIND_INCOMPARABLE);
        return context.flow.choose(precedes(call, low, high), next, best);
      },
      [&](const Value& best) { return part(best, 1); });
}

Value extremes(const Call& call) {
  const auto one = [&](std::size_t copy, std::string_view name) {
    Call single = call;
    single.name = name;
    return call.context.flow.copy(copy, [&] { return extreme(single); });
  };
  return make_array(call.context, call.place, {one(0, "min"), one(1, "max")});
}

Value map(const Call& call) {
  Context& context = call.context;
  const Compound& source = *call.self.compound;
  const bool maps = call.name != "to_a";
  if (!maps && is_array(call.context, call.self)) return call.self;
  if (maps) block_of(call);
  std::vector<Value> items = fixed_elements(call, call.self);
  for (std::size_t i = 0; maps && i < items.size(); ++i) {
    items[i] = context.flow.copy(i, [&] {
      // The block may have changed the elements that are still to come.
      if (source.form != Compound::Form::kScratch) return mapped(call, items[i]);
      return mapped(call, element_of(context, source, context.integers.constant(i).bits));
    });
  }
  return make_array(call.context, call.place, std::move(items));
}

constexpr std::array kEnumerableMethods{
    Method{"each", kEnumerable, 0, 0, Takes::kAny, each},
    Method{"each_with_index", kEnumerable, 0, 0, Takes::kAny, each_with_index},
    Method{"sum", kEnumerable, 0, 1, Takes::kAny, sum},
    Method{"count", kEnumerable, 0, 1, Takes::kAny, count},
    Method{"any? all? none?", kEnumerable, 0, 1, Takes::kAny, quantify},
    Method{"include?", kEnumerable, 1, 1, Takes::kAny, quantify},
    Method{"find detect", kEnumerable, 0, 0, Takes::kAny, find},
    Method{"find_index", kEnumerable, 0, 1, Takes::kAny, find},
    Method{"index", kArray, 0, 1, Takes::kAny, find},
    Method{"reduce inject", kEnumerable, 0, 1, Takes::kAny, reduce},
    Method{"min max", kEnumerable, 0, 0, Takes::kAny, extreme},
    Method{"min_by max_by", kEnumerable, 0, 0, Takes::kAny, extreme_by},
    Method{"minmax", kArray, 0, 0, Takes::kAny, extremes},
    Method{"map collect to_a", kEnumerable & ~kNdArray, 0, 0, Takes::kAny, map},
};

}  // namespace

std::span<const Method> enumerable_methods() { return kEnumerableMethods; }

}  // namespace pararuby::frontend
