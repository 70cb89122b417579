#include <limits>
#include <set>
#include <string>

#include "ext/pararuby/frontend/lower/lower.h"
#include "ext/pararuby/frontend/methods/arrays.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

v1::Dtype natural_dtype(Builder& builder, const Value& value) {
  if (value.may_be_bool() && value.may_be_number()) {
    builder.refuse(
        "the block gives true or false on one path and a number on another, but an "
        "array has one dtype; write `condition ? value : 0`");
  }
  if (value.may_be_bool()) return v1::DTYPE_BOOL;
  if (!value.may_be(kFloat)) return v1::DTYPE_INT64;
  const bool is_single =
      value.precision == Precision::kSingle || value.precision == Precision::kTotal;
  return is_single ? v1::DTYPE_FLOAT32 : v1::DTYPE_FLOAT64;
}

// Whether an Integer can only be one of some constants that have at most so many binary digits.
bool is_short(Context& context, Integer integer, int digits) {
  std::set<Id> seen;
  for (std::vector waiting{integer.bits}; !waiting.empty();) {
    const Id id = waiting.back();
    waiting.pop_back();
    const std::int64_t top = context.builder.integer_constant(id).value_or(INT64_MAX) >> digits;
    if (top == 0 || top == -1 || !seen.insert(id).second) continue;
    const std::vector<Id> choices = context.flow.choices(id);
    if (choices.empty()) return false;
    waiting.insert(waiting.end(), choices.begin(), choices.end());
  }
  return !integer.is_wide();
}

// An Integer may be yielded as a Float only if that is exact. The fault's detail is the dtype,
// negated to tell it from a number that is out of range.
void check_exact(Context& context, const Value& value, v1::Dtype dtype) {
  const int digits = dtype == v1::DTYPE_FLOAT32 ? std::numeric_limits<float>::digits
                                                : std::numeric_limits<double>::digits;
  if (!value.may_be(kInteger) || !value.may_be(kFloat) || is_short(context, value.integer, digits))
    return;
  Builder& builder = context.builder;
  const Id size = context.integers.magnitude(value.integer);
  // The float drops as many low bits as there are high bits beyond its digits.
  const Id low_zeros =
      builder.both(builder.apply(v1::OPCODE_WRAPPING_SUBTRACT, {size, builder.integer(1)}),
                   builder.invert(size));
  const Id excess = builder.apply(v1::OPCODE_SHIFT_RIGHT_UNSIGNED, {size, builder.integer(digits)});
  const Id rounds = builder.apply(v1::OPCODE_LESS_UNSIGNED, {low_zeros, excess});
  builder.check(builder.both(value.is[kInteger], rounds), v1::FAULT_KIND_OUT_OF_DTYPE,
                builder.integer(-dtype));
}

ElementType tuple_type(Context& context, const Value& value, const ElementType* wanted) {
  Builder& builder = context.builder;
  const Value array = value.without({kNil, kFalse, kTrue, kInteger, kFloat});
  if (!is_array(context, array)) {
    builder.refuse(
        "a block must give a number, true, false, or an Array of those, on every path (`each` "
        "gives "
        "its Range if nothing breaks out of it)");
  }
  if (value.may_be_bool() || value.may_be_number()) {
    builder.refuse("the block gives an Array on one path and a single value on another");
  }
  builder.check(value.is[kNil], v1::FAULT_KIND_NIL_RESULT);
  const std::vector<Value> items = items_of(context, array);
  if (items.empty()) builder.refuse("a block cannot give an empty Array");
  const bool by_member = wanted != nullptr && wanted->is_tuple();
  if (by_member && wanted->members.size() != items.size()) {
    builder.refuse("the block gives an Array of " + std::to_string(items.size()) +
                   ", but its dtype is " + wanted->to_string());
  }
  ElementType type;
  for (std::size_t i = 0; i < items.size(); ++i) {
    type.members.push_back(
        result_type(context, items[i], by_member ? &wanted->members[i] : wanted));
  }
  return type;
}

// For a number of one class.
Value to_integer_dtype(Context& context, const Value& number, v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  Builder& builder = context.builder;
  Integers& integers = context.integers;
  if (number.may_be(kFloat)) {
    const Id real = to_real(builder, number, Precision::kDouble);
    builder.check(builder.invert(builder.is_finite(real)), v1::FAULT_KIND_NOT_FINITE);
    const Id whole = builder.apply(v1::OPCODE_TRUNCATE, {real});
    const Id end = builder.real(static_cast<double>(Int128{traits.highest} + 1));
    builder.check(builder.any(builder.less(whole, builder.real(static_cast<double>(traits.lowest))),
                              builder.at_most(end, whole)),
                  v1::FAULT_KIND_OUT_OF_DTYPE, builder.integer(dtype));
    const bool is_unsigned = traits.highest > INT64_MAX;
    return Value::of(Integer{is_unsigned ? integers.from_whole(whole).bits
                                         : builder.convert(whole, v1::TYPE_INTEGER)});
  }
  const Integer integer = number.integer;
  if (integer.is_wide() || traits.lowest != INT64_MIN) {
    builder.check(integers.less(integer, integers.constant(traits.lowest)),
                  v1::FAULT_KIND_OUT_OF_DTYPE, builder.integer(dtype));
  }
  if (integer.is_wide() || traits.highest < INT64_MAX) {
    builder.check(integers.less(integers.constant(traits.highest), integer),
                  v1::FAULT_KIND_OUT_OF_DTYPE, builder.integer(dtype));
  }
  return Value::of(Integer{integer.bits});
}

Id to_column(Context& context, const Value& value, v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  Builder& builder = context.builder;
  if (traits.type == v1::TYPE_BOOL) return context.truth(value);
  Value number = value.without({kNil});
  if (number.may_be_bool()) {
    const Value bit = context.flow.choose(number.is[kTrue], context.integer(1), context.integer(0));
    number = number.must_be_bool()
                 ? bit
                 : context.flow.choose(builder.any(number.is[kFalse], number.is[kTrue]), bit,
                                       number.without({kFalse, kTrue}));
  }
  if (traits.type == v1::TYPE_INTEGER) {
    number = context.flow.split(
        number, [&](const Value& part) { return to_integer_dtype(context, part, dtype); });
  }
  if (!builder.reachable) return builder.zero(traits.type);
  if (traits.type == v1::TYPE_INTEGER) return number.integer.bits;
  if (traits.type == v1::TYPE_FLOAT64) return to_real(builder, number, Precision::kDouble);
  const Id single = to_real(builder, number, Precision::kSingle);
  if (number.may_be(kFloat) && number.precision != Precision::kSingle) {
    builder.check(
        builder.both(builder.is_finite(number.real), builder.invert(builder.is_finite(single))),
        v1::FAULT_KIND_OUT_OF_DTYPE, builder.integer(dtype));
  }
  return single;
}

}  // namespace

ElementType result_type(Context& context, const Value& value, const ElementType* wanted) {
  Builder& builder = context.builder;
  if (value.flaw != nullptr) builder.refuse(value.flaw);
  const bool is_test = wanted != nullptr && wanted->dtype == v1::DTYPE_BOOL;
  if (value.bare_nil != 0 && !is_test) {
    builder.site = value.bare_nil - 1;
    builder.refuse(
        "the block can give nil here, which an array cannot hold; an `if` or a `case` "
        "needs an `else`, and `next` or an empty block needs a value");
  }
  if (value.compound) return tuple_type(context, value, wanted);
  if (!is_test) builder.check(value.is[kNil], v1::FAULT_KIND_NIL_RESULT);
  if (wanted == nullptr) {
    const v1::Dtype dtype = natural_dtype(builder, value);
    check_exact(context, value, dtype);
    return {dtype};
  }
  if (wanted->is_tuple() && !value.is_never()) {
    builder.refuse("the block gives a single value, but its dtype is " + wanted->to_string());
  }
  return *wanted;
}

void deliver(Context& context, const Value& value, const ElementType& type,
             std::vector<Id>& columns) {
  if (!context.builder.reachable) return;
  if (!type.is_tuple()) {
    columns.push_back(to_column(context, value, type.dtype));
    return;
  }
  const std::vector<Value> items = items_of(context, value.without({kNil}));
  for (std::size_t i = 0; i < items.size(); ++i)
    deliver(context, items[i], type.members[i], columns);
}

}  // namespace pararuby::frontend
