#include "ext/pararuby/frontend/methods/methods.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <string>
#include <utility>

namespace pararuby::frontend {
namespace {

using Takes = Method::Takes;

// In the order of Receiver.
constexpr std::array<std::string_view, 12> kClassNames{
    "nil",      "false",      "true",        "an Integer",
    "a Float",  "an Array",   "a Range",     "an Enumerator",
    "a String", "an NDArray", "this object", "a stencil's neighbourhood"};

std::multimap<std::string_view, const Method*> index_methods() {
  std::multimap<std::string_view, const Method*> index;
  for (const auto table : {arithmetic_methods(), array_methods(), comparison_methods(),
                           integer_methods(), math_methods(), neighbourhood_methods(),
                           range_methods(), rounding_methods(), enumerable_methods()}) {
    for (const Method& method : table) {
      for (std::size_t start = 0; start < method.names.size();) {
        const std::size_t end = std::min(method.names.find(' ', start), method.names.size());
        index.emplace(method.names.substr(start, end - start), &method);
        start = end + 1;
      }
    }
  }
  return index;
}

// The first row that fits, so a class's own method comes before Enumerable's.
const Method* find_method(std::string_view name, unsigned receiver) {
  static const auto* const index = new auto(index_methods());
  const auto [first, end] = index->equal_range(name);
  const auto found = std::find_if(
      first, end, [&](const auto& entry) { return (entry.second->receivers & receiver) != 0; });
  return found == end ? nullptr : found->second;
}

std::string quoted(std::string_view name) {
  for (const std::string_view module : {"Kernel.", "Object."}) {
    if (name.starts_with(module)) name.remove_prefix(module.size());
  }
  return "`" + std::string(name) + "`";
}

// Narrows the arguments from `position` on to one class each, and then runs the method.
Value run_split(const Method& method, Call call, std::size_t position) {
  if (position == call.arguments.size()) return method.run(call);
  return call.context.flow.split(Value(call[position]), [&](const Value& argument) {
    const bool wrong = (method.takes == Takes::kNumbers && !argument.may_be_number()) ||
                       (method.takes == Takes::kIntegers && !argument.may_be(kInteger));
    if (wrong) return wrong_type(call.context, argument);
    call.arguments[position] =
        method.takes == Takes::kCounts ? Value::of(to_integer(call, argument)) : argument;
    if (!call.context.builder.reachable) return Value{};
    return run_split(method, call, position + 1);
  });
}

Value run_checked(const Method& method, const Call& call) {
  const std::size_t count = call.arguments.size();
  if (count < method.fewest_arguments || count > method.most_arguments) {
    call.context.builder.refuse(quoted(call.name) + " with " + std::to_string(count) +
                                (count == 1 ? " argument" : " arguments") +
                                " is not supported in a block");
  }
  return method.takes == Takes::kAny ? method.run(call) : run_split(method, call, 0);
}

bool is_mixed(const Value& value) { return value.may_be(kInteger) && value.may_be(kFloat); }

// Beside a Float, a value that may be an Integer or a Float acts as a Float and needs no test.
void settle_mixed_operand(Call& call) {
  constexpr std::array<std::string_view, 5> kOperators{"+", "-", "*", "/", "%"};
  if (call.arguments.size() != 1 || std::ranges::count(kOperators, call.name) == 0) {
    return;
  }
  Builder& builder = call.context.builder;
  for (const auto& [mixed, other] : {std::pair(&call.self, call.arguments.data()),
                                     std::pair(call.arguments.data(), &call.self)}) {
    if (!is_mixed(*mixed) || !mixed->must_be_number() || !other->must_be(kFloat)) continue;
    const Precision precision = std::max(mixed->precision, other->precision);
    *mixed = Value::of(to_real(builder, *mixed, precision), precision);
  }
}

Value call_function(const Call& call) {
  const Method* method = find_method(call.name, kFunction);
  if (method == nullptr && call.name.starts_with("Math.")) method = find_method("Math.", kFunction);
  if (method == nullptr) call.context.builder.refuse(quoted(call.name) + " is not supported");
  return run_checked(*method, call);
}

}  // namespace

Receiver class_of(const Context& context, const Value& value) {
  if (value.may_be(kNil)) return kNilClass;
  if (value.may_be_bool()) return value.may_be(kTrue) ? kTrueClass : kFalseClass;
  if (value.may_be_number()) return value.may_be(kInteger) ? kIntegerClass : kFloatClass;
  switch (value.compound->form) {
    case Compound::Form::kRange:
      return kRange;
    case Compound::Form::kCount:
    case Compound::Form::kSteps:
      return kEnumerator;
    case Compound::Form::kObject:
      return kOtherObject;
    case Compound::Form::kView: {
      const Capture::Kind kind = context.captures[value.compound->identity].kind;
      if (kind == Capture::Kind::kString) return kString;
      if (kind == Capture::Kind::kNeighbourhood) return kNeighbourhood;
      return kind == Capture::Kind::kNdArray ? kNdArray : kArray;
    }
    default:
      return kArray;
  }
}

void refuse_if_convertible(Context& context, const Value& value) {
  const Receiver receiver = class_of(context, value);
  if (receiver < kString || (receiver == kOtherObject && value.compound->identity < 0)) return;
  context.builder.refuse(std::string(kClassNames.at(std::countr_zero(+receiver))) +
                         " cannot stand for a number or an Array in a block; convert it before "
                         "the block, or read its members one by one");
}

Value wrong_type(Context& context, const Value& argument) {
  refuse_if_convertible(context, argument);
  return context.blame(v1::FAULT_KIND_WRONG_TYPE, argument);
}

Value dispatch(const Call& original, unsigned defined, unsigned redefined) {
  Context& context = original.context;
  if (!context.builder.reachable) return {};
  context.flow.spend(1);
  if (is_function(original.name)) return call_function(original);
  Call call = original;
  if ((redefined & kNumber) == 0) settle_mixed_operand(call);
  return context.flow.split(Value(call.self), [&](const Value& self) {
    const Receiver receiver = class_of(context, self);
    const std::string subject =
        quoted(call.name) + " on " + std::string(kClassNames.at(std::countr_zero(+receiver)));
    if ((redefined & receiver) != 0) {
      context.builder.refuse(
          subject +
          " is not Ruby's own: it, or a method that it calls, has been defined, patched or "
          "refined, and a "
          "block cannot follow that; make it a plain method that takes the value");
    }
    const Method* method = find_method(call.name, receiver);
    if (method == nullptr) {
      const bool exists = (defined & receiver) != 0 || receiver >= kNdArray;
      if (exists || (defined == 0 && receiver != kNilClass)) {
        context.builder.refuse(exists ? subject +
                                            " is not supported in a block; write it with "
                                            "arithmetic and loops, or call it before the block"
                                      : "undefined method " + subject);
      }
      return context.blame(v1::FAULT_KIND_NO_METHOD, self);
    }
    call.self = self;
    return run_checked(*method, call);
  });
}

Value Call::send(const Value& receiver, std::string_view method, std::vector<Value> values) const {
  // Ruby's Array has `+` and `*`, so those must be refused and not taken for missing.
  return dispatch({context, method, receiver, std::move(values), nullptr, place}, kArray, 0);
}

Id Call::test(const Value& receiver, std::string_view method, std::vector<Value> values) const {
  return context.truth(send(receiver, method, std::move(values)));
}

}  // namespace pararuby::frontend
