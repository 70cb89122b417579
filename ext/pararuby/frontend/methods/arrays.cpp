#include "ext/pararuby/frontend/methods/arrays.h"

#include <algorithm>
#include <string>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

using Form = Compound::Form;

constexpr std::size_t kDeepestArray = 16;
constexpr std::size_t kMostNestedItems = 4 * kMostItems;

// Takes the values in `items` off `room`, at every depth. Says whether they fit.
bool fits(const std::vector<Value>& items, std::size_t depth, std::size_t& room) {
  return std::all_of(items.begin(), items.end(), [&](const Value& item) {
    if (room == 0) return false;
    --room;
    return !item.compound || (depth > 0 && fits(item.compound->items, depth - 1, room));
  });
}

// `offset` * `length` + `index`, which is within an array and so cannot overflow.
Id address(Builder& builder, Id offset, Id length, Id index) {
  return builder.apply(v1::OPCODE_WRAPPING_ADD,
                       {builder.apply(v1::OPCODE_WRAPPING_MULTIPLY, {offset, length}), index});
}

Value load_captured(Context& context, std::size_t which, Id position) {
  Builder& builder = context.builder;
  const Capture& capture = context.captures[which];
  std::size_t column = 0;
  Value element = read_element(context, capture.element, nullptr, [&](v1::Dtype dtype) {
    return builder.emit(v1::OPCODE_LOAD, traits_of(dtype).type, {position},
                        context.captures.table_of(which, column++));
  });
  if (capture.kind == Capture::Kind::kMixedRubyArray) {
    const std::vector<Value> parts = element.compound->items;
    element = Value{.integer = parts[1].integer, .real = parts[2].real};
    element.is[kInteger] = parts[0].is[kTrue];
    element.is[kFloat] = parts[0].is[kFalse];
  }
  if (capture.kind != Capture::Kind::kNdArray) element.precision = Precision::kAdaptable;
  return element;
}

Value element_of_view(Context& context, const Compound& view, Id index) {
  const std::size_t rank = context.captures[view.identity].shape.size();
  if (rank == 1) return load_captured(context, view.identity, index);
  const Id length = length_of(context, view);
  const Id position = address(context.builder, view.items[0].integer.bits, length,
                              position_in(context, view, index));
  if (view.extent + 1 == rank) return load_captured(context, view.identity, position);
  return Value::of(
      Compound{Form::kView, {Value::of(Integer{position})}, view.identity, view.extent + 1});
}

}  // namespace

Value make_array(Context& context, const void* origin, std::vector<Value> items) {
  if (!context.builder.reachable) return {};
  std::size_t room = kMostNestedItems;
  if (!fits(items, kDeepestArray, room)) {
    context.builder.refuse("this Array has over " + std::to_string(kMostNestedItems) +
                           " values or " + std::to_string(kDeepestArray) +
                           " levels; an Array in a block has a fixed form, so a loop cannot keep "
                           "wrapping one in another");
  }
  context.flow.spend(kMostNestedItems - room);
  const std::size_t length = items.size();
  if (!context.scratch.is_changed(origin)) {
    return Value::of(Compound{.items = std::move(items), .extent = length, .origins = {origin}});
  }
  Value array = context.scratch.allocate(origin, length);
  for (std::size_t i = 0; i < length; ++i) {
    context.scratch.store(*array.compound, context.integers.constant(i).bits, items[i]);
  }
  return array;
}

Value read_element(Context& context, const ElementType& type, const void* origin,
                   const std::function<Id(v1::Dtype)>& read) {
  if (!type.is_tuple()) return from_column(context.builder, read(type.dtype), type.dtype);
  std::vector<Value> items;
  items.reserve(type.members.size());
  for (const ElementType& member : type.members) {
    items.push_back(read_element(context, member, origin != nullptr ? &member : nullptr, read));
  }
  if (origin != nullptr) return make_array(context, origin, std::move(items));
  return Value::of(Compound{.items = items, .extent = items.size(), .origins = {nullptr}});
}

bool is_array(const Context& context, const Value& value) {
  return value.compound && class_of(context, value) == kArray;
}

Id length_of(Context& context, const Compound& array) {
  if (array.form != Form::kView) return context.integers.constant(array.extent).bits;
  if (context.captures[array.identity].shape.empty()) {
    context.builder.refuse("an array of no dimensions has no index; use its value");
  }
  return context.captures.length_of(array.identity, array.extent);
}

Id position_in(Context& context, const Compound& array, Id index) {
  Builder& builder = context.builder;
  const Id length = length_of(context, array);
  const auto position = builder.integer_constant(index);
  const auto size = builder.integer_constant(length);
  if (size != 0 && (!position || !size))
    return builder.apply(v1::OPCODE_WRAP_INDEX, {index, length});
  if (size != 0 && *position >= -*size && *position < *size) {
    return builder.integer(*position < 0 ? *position + *size : *position);
  }
  builder.check(kYes, v1::FAULT_KIND_INDEX, index);
  return builder.integer(0);
}

Value element_of(Context& context, const Compound& array, Id index) {
  Builder& builder = context.builder;
  if (!builder.reachable) return {};
  if (array.form == Form::kView) return element_of_view(context, array, index);
  const Id position = position_in(context, array, index);
  if (!builder.reachable) return {};
  if (array.form == Form::kScratch) return context.scratch.load(array, position);
  if (const auto known = builder.integer_constant(position)) return array.items[*known];
  context.flow.spend(array.extent);
  Value element = array.items[0];
  for (std::size_t i = 1; i < array.extent; ++i) {
    element = context.flow.choose(builder.equal(position, context.integers.constant(i).bits),
                                  array.items[i], element);
  }
  return element;
}

std::vector<Value> items_of(Context& context, const Value& array) {
  const Compound& compound = *array.compound;
  if (compound.form == Form::kTuple) return compound.items;
  const std::int64_t length = context.captures.fix(length_of(context, compound), "a length");
  if (length > std::int64_t{kMostItems}) {
    context.builder.refuse("an Array of over " + std::to_string(kMostItems) +
                           " elements cannot be taken as a whole; read it by index");
  }
  std::vector<Value> items;
  items.reserve(length);
  for (std::int64_t i = 0; i < length; ++i) {
    items.push_back(element_of(context, compound, context.builder.integer(i)));
  }
  return items;
}

Id scalar_count(Context& context, const Compound& view) {
  Id count = context.builder.integer(1);
  for (std::size_t axis = view.extent; axis < context.captures[view.identity].shape.size();
       ++axis) {
    count = context.builder.apply(v1::OPCODE_WRAPPING_MULTIPLY,
                                  {context.captures.length_of(view.identity, axis), count});
  }
  return count;
}

Value scalar_at(Context& context, const Compound& view, Id position) {
  Value scalar = load_captured(
      context, view.identity,
      address(context.builder, view.items[0].integer.bits, scalar_count(context, view), position));
  scalar.is_from_matrix =
      !scalar.compound && context.captures[view.identity].shape.size() > view.extent + 1;
  return scalar;
}

void refuse_as_row(Context& context, const Value& value) {
  if (!value.is_from_matrix) return;
  context.builder.refuse(
      "an NDArray yields single numbers, and not rows that can be taken apart; go by index, as "
      "in `m.shape[0].times.sum { |i| m[i, 0] }`");
}

std::vector<Value> deal(Context& context, const void* origin, const std::vector<Value>& items,
                        std::size_t targets, std::size_t lead, bool splat) {
  std::vector<Value> dealt;
  auto next = items.begin();
  const auto take_until = [&](std::size_t count) {
    while (dealt.size() < count) dealt.push_back(next != items.end() ? *next++ : Value::nil());
  };
  take_until(lead);
  if (splat) {
    const auto after = static_cast<std::ptrdiff_t>(targets - lead - 1);
    const auto first =
        std::exchange(next, next + std::max<std::ptrdiff_t>(items.end() - next - after, 0));
    dealt.push_back(make_array(context, origin, {first, next}));
  }
  take_until(targets);
  return dealt;
}

std::vector<Value> destructure(Context& context, const void* origin, const Value& value,
                               std::size_t targets, std::size_t lead, bool splat) {
  refuse_as_row(context, value);
  const Value dealt = context.flow.split(value, [&](const Value& part) {
    if (class_of(context, part) == kOtherObject) refuse_if_convertible(context, part);
    const std::vector<Value> items =
        is_array(context, part) ? items_of(context, part) : std::vector<Value>{part};
    return Value::of(Compound{.items = deal(context, origin, items, targets, lead, splat)});
  });
  return dealt.compound ? dealt.compound->items : std::vector<Value>(targets);
}

}  // namespace pararuby::frontend
