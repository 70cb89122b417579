#include "ext/pararuby/frontend/values/value.h"

#include <algorithm>
#include <utility>

namespace pararuby::frontend {

Value Value::nil() {
  Value value;
  value.is[kNil] = kYes;
  return value;
}

Value Value::of(Integer integer) {
  Value value{.integer = integer};
  value.is[kInteger] = kYes;
  return value;
}

Value Value::of(Id real, Precision precision) {
  Value value{.real = real, .precision = precision};
  value.is[kFloat] = kYes;
  return value;
}

Value Value::of(Compound compound) {
  Value value{.compound = std::make_shared<const Compound>(std::move(compound))};
  value.is[kCompound] = kYes;
  return value;
}

Value Value::boolean(Builder& builder, Id truth) {
  Value value;
  value.is[kTrue] = truth;
  value.is[kFalse] = builder.invert(truth);
  return value;
}

bool Value::must_be_number() const {
  return may_be_number() && without({kInteger, kFloat}).is_never();
}

bool Value::must_be_bool() const { return may_be_bool() && without({kFalse, kTrue}).is_never(); }

bool Value::is_never() const {
  return flaw == nullptr && std::all_of(is.begin(), is.end(), [](Id id) { return id == kNo; });
}

Value Value::without(std::initializer_list<Kind> kinds) const {
  Value rest = *this;
  for (const Kind kind : kinds) rest.is[kind] = kNo;
  if (std::count(rest.is.begin(), rest.is.end(), kNo) == kKindCount - 1) {
    std::ranges::replace_if(
        rest.is, [](Id id) { return id != kNo; }, kYes);
  }
  if (!rest.may_be(kNil)) rest.bare_nil = 0;
  if (!rest.may_be(kInteger)) rest.integer = {};
  if (!rest.may_be(kFloat)) {
    rest.real = kAbsent;
    rest.precision = Precision::kAdaptable;
  }
  if (!rest.may_be(kCompound)) rest.compound = nullptr;
  return rest;
}

Id truthiness(Builder& builder, const Value& value) {
  if (value.flaw != nullptr) builder.refuse(value.flaw);
  if (!value.may_be_number() && !value.may_be(kCompound)) return value.is[kTrue];
  return builder.invert(builder.any(value.is[kNil], value.is[kFalse]));
}

Id sign_of(Builder& builder, Integer integer) {
  return integer.is_wide() ? integer.negative : builder.less(integer.bits, builder.integer(0));
}

namespace {

Id integer_to_real(Builder& builder, Integer integer, v1::Type type) {
  if (const auto known = builder.oversized_constant(integer.bits)) {
    return builder.real(static_cast<double>(*known), type);
  }
  if (!integer.is_wide()) return builder.convert(integer.bits, type);
  const Id as_unsigned = builder.emit(v1::OPCODE_CONVERT_UNSIGNED, type, {integer.bits});
  if (integer.negative == kNo) return as_unsigned;
  const Id if_negative = builder.select(integer.negative, integer.bits, builder.integer(0));
  const Id narrow = builder.apply(v1::OPCODE_NARROW, {if_negative, integer.negative});
  return builder.select(integer.negative, builder.convert(narrow, type), as_unsigned);
}

}  // namespace

Id to_real(Builder& builder, const Value& number, Precision precision) {
  const v1::Type type = type_of(precision);
  if (!number.may_be(kFloat)) return integer_to_real(builder, number.integer, type);
  const Id real = builder.convert(number.real, type);
  const bool lost_digits = number.precision == Precision::kSingle && type == v1::TYPE_FLOAT64;
  if (!number.may_be(kInteger) || !lost_digits) return real;
  return builder.select(number.is[kInteger], integer_to_real(builder, number.integer, type), real);
}

}  // namespace pararuby::frontend
