#include "ext/pararuby/frontend/folds/state.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

bool has(v1::Dtype dtype) { return dtype != v1::DTYPE_UNSPECIFIED; }

std::vector<Value> members_of(Context& context, const Value& value) {
  if (!value.compound) return {};
  const Value array = value.without({kNil, kFalse, kTrue, kInteger, kFloat});
  std::vector<Value> items;
  if (is_array(context, array)) items = items_of(context, array);
  if (items.empty()) {
    context.builder.refuse(
        "the state of a fold must be a number, true, false, nil, or an Array of those that is not "
        "empty");
  }
  return items;
}

// One of several classes, or zero if the value has another.
Id integer_column(Builder& builder, const Value& value, v1::Dtype dtype) {
  if (!value.may_be(kInteger)) return builder.integer(0);
  const Integer integer = value.integer;
  if (dtype == v1::DTYPE_UINT64 || integer.is_wide()) {
    const Id stored_sign = dtype == v1::DTYPE_UINT64 ? kNo : sign_of(builder, {integer.bits});
    const Id misfits = builder.apply(v1::OPCODE_XOR, {sign_of(builder, integer), stored_sign});
    builder.check(builder.both(value.is[kInteger], misfits), v1::FAULT_KIND_OUT_OF_DTYPE);
  }
  return integer.bits;
}

bool repeats_an_origin(Context& context, const Value& value, std::set<const void*>& seen) {
  if (!value.compound) return false;
  const auto repeats = [&](const Value& item) { return repeats_an_origin(context, item, seen); };
  return std::ranges::any_of(value.compound->origins,
                             [&](const void* origin) { return !seen.insert(origin).second; }) ||
         std::ranges::any_of(members_of(context, value), repeats);
}

}  // namespace

void refuse_shared_arrays(Context& context, const Value& state) {
  std::set<const void*> seen;
  if (repeats_an_origin(context, state, seen)) {
    context.builder.refuse(
        "this block changes an Array that may be in its state twice; give new Arrays in place of "
        "changing them");
  }
}

StateType StateType::of(const StateValue& value, v1::Dtype real) {
  StateType type{value.kind == kNil, value.kind == kFalse || value.kind == kTrue};
  if (value.kind == kInteger) type.integer = value.is_unsigned ? v1::DTYPE_UINT64 : v1::DTYPE_INT64;
  if (value.kind == kFloat) type.real = real;
  for (const StateValue& member : value.members) type.members.push_back(of(member, real));
  return type;
}

StateType StateType::of(const ElementType& element, v1::Dtype real) {
  StateType type{.may_be_bool = element.dtype == v1::DTYPE_BOOL};
  for (const ElementType& member : element.members) type.members.push_back(of(member, real));
  if (element.is_tuple() || type.may_be_bool) return type;
  // Dtypes are numbered so that the wider of two is the higher.
  if (is_float(traits_of(element.dtype).type)) {
    type.real = std::max(element.dtype, real);
  } else {
    type.integer = std::max(element.dtype, v1::DTYPE_INT64);
  }
  return type;
}

void StateType::widen(Context& context, const Value& value, v1::Dtype narrowest_real,
                      bool may_be_unsigned) {
  if (value.flaw != nullptr) context.builder.refuse(value.flaw);
  may_be_nil = may_be_nil || value.may_be(kNil);
  may_be_bool = may_be_bool || value.may_be_bool();
  if (value.may_be(kInteger)) {
    const bool is_unsigned = may_be_unsigned && value.integer.is_wide();
    integer = std::max(integer, is_unsigned ? v1::DTYPE_UINT64 : v1::DTYPE_INT64);
  }
  if (value.may_be(kFloat)) {
    const bool is_double = value.precision == Precision::kDouble;
    real = std::max(real, is_double ? v1::DTYPE_FLOAT64 : narrowest_real);
  }
  const std::vector<Value> items = members_of(context, value);
  if (members.empty()) members.resize(items.size());
  if (!items.empty() && items.size() != members.size()) {
    context.builder.refuse("the state of a fold must keep its length, but the block turns an " +
                           ("Array of " + std::to_string(members.size())) + " into one of " +
                           std::to_string(items.size()));
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    members[i].widen(context, items[i], narrowest_real, may_be_unsigned);
  }
}

bool StateType::is_tagged() const {
  return may_be_nil ||
         int{may_be_bool} + int{has(integer)} + int{has(real)} + !members.empty() != 1;
}

bool StateType::is_mixed() const {
  return *this == StateType{false, false, integer, real} && is_tagged();
}

bool StateType::has_tags() const {
  return is_tagged() || std::ranges::any_of(members, &StateType::has_tags);
}

StateType StateType::unmixed() const {
  StateType type = *this;
  if (is_mixed()) type.integer = v1::DTYPE_UNSPECIFIED;
  for (StateType& member : type.members) member = member.unmixed();
  return type;
}

ElementType StateType::layout() const {
  ElementType tuple;
  for (const StateType& member : members) tuple.members.push_back(member.layout());
  if (!is_tagged()) return members.empty() ? natural() : tuple;
  ElementType parts{.members = {{v1::DTYPE_INT64}}};
  if (has(integer)) parts.members.push_back({integer});
  if (has(real)) parts.members.push_back({real});
  if (!members.empty()) parts.members.push_back(tuple);
  return parts;
}

ElementType StateType::natural() const {
  ElementType type{members.empty() ? std::max({v1::DTYPE_BOOL, integer, real})
                                   : v1::DTYPE_UNSPECIFIED};
  for (const StateType& member : members) type.members.push_back(member.natural());
  return type;
}

bool StateType::has_changed_member(Context& context) const {
  return std::ranges::any_of(members, [&](const StateType& member) {
    return context.scratch.is_changed(&member) || member.has_changed_member(context);
  });
}

Value StateType::read(Context& context, const std::function<Id(v1::Dtype)>& column) const {
  Builder& builder = context.builder;
  const auto read_members = [&] {
    std::vector<Value> items;
    items.reserve(members.size());
    for (const StateType& member : members) items.push_back(member.read(context, column));
    return make_array(context, this, std::move(items));
  };
  const auto scalar = [&](v1::Dtype dtype) { return from_column(builder, column(dtype), dtype); };
  if (!is_tagged()) return members.empty() ? scalar(natural().dtype) : read_members();

  const Id tag = column(v1::DTYPE_INT64);
  Value value;
  if (has(integer)) value.integer = scalar(integer).integer;
  if (has(real)) {
    const Value part = scalar(real);
    value.real = part.real;
    value.precision = part.precision;
  }
  if (!members.empty()) value.compound = read_members().compound;
  const std::array may_be{may_be_nil,   may_be_bool, may_be_bool,
                          has(integer), has(real),   !members.empty()};
  for (std::size_t kind = 0; kind < kKindCount; ++kind) {
    const Id number = builder.integer(static_cast<std::int64_t>(kind));
    if (may_be.at(kind)) value.is[kind] = builder.equal(tag, number);
  }
  return value.without({});
}

void StateType::write(Context& context, const Value& value, std::vector<Id>& columns) const {
  Builder& builder = context.builder;
  if (!builder.reachable) return;
  if (is_tagged()) {
    Id tag = builder.integer(0);
    for (std::size_t kind = 1; kind < kKindCount; ++kind) {
      tag = builder.select(value.is[kind], builder.integer(static_cast<std::int64_t>(kind)), tag);
    }
    columns.push_back(tag);
  } else if (may_be_bool) {
    columns.push_back(value.is[kTrue]);
  }
  if (has(integer)) columns.push_back(integer_column(builder, value, integer));
  if (has(real)) {
    const auto precision = real == v1::DTYPE_FLOAT32 ? Precision::kSingle : Precision::kDouble;
    columns.push_back(value.may_be_number() ? to_real(builder, value, precision)
                                            : builder.zero(type_of(precision)));
  }
  std::vector<Value> items = members_of(context, value);
  items.resize(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) members[i].write(context, items[i], columns);
}

void StateType::encode(const StateValue& value, std::vector<std::int64_t>& words) const {
  if (is_tagged()) {
    words.push_back(static_cast<std::int64_t>(value.kind));
  } else if (may_be_bool) {
    words.push_back(value.kind == kTrue ? 1 : 0);
  }
  if (has(integer)) words.push_back(value.kind == kInteger ? value.bits : 0);
  if (has(real)) {
    const double whole = value.is_unsigned
                             ? static_cast<double>(static_cast<std::uint64_t>(value.bits))
                             : static_cast<double>(value.bits);
    words.push_back(value.kind == kFloat ? value.bits : std::bit_cast<std::int64_t>(whole));
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].encode(value.members.empty() ? StateValue{} : value.members[i], words);
  }
}

StateValue StateType::decode(std::span<const std::int64_t>& words) const {
  const auto take = [&] { return std::exchange(words, words.subspan(1)).front(); };
  StateValue value{has(integer) ? kInteger
                   : has(real)  ? kFloat
                                : kCompound,
                   0, integer == v1::DTYPE_UINT64};
  if (is_tagged()) {
    value.kind = static_cast<Kind>(take());
  } else if (may_be_bool) {
    value.kind = take() != 0 ? kTrue : kFalse;
  }
  if (has(integer)) value.bits = take();
  if (const std::int64_t bits = has(real) ? take() : 0; value.kind == kFloat) value.bits = bits;
  for (const StateType& member : members) value.members.push_back(member.decode(words));
  return value;
}

}  // namespace pararuby::frontend
