#include <algorithm>
#include <utility>

#include "ext/pararuby/frontend/values/value.h"

// What happens to values where paths meet. This is all the type inference there is.
namespace pararuby::frontend {
namespace {

using Form = Compound::Form;

Id join_ids(Id a, Id b) {
  if (a == kAbsent || a == b) return b;
  return b == kAbsent ? a : kVarying;
}

Integer join_integers(const Builder& builder, Integer a, Integer b) {
  const auto sign = [&](Integer side) {
    if (side.bits == kAbsent || side.is_wide()) return side.negative;
    return builder.integer_constant(side.bits).value_or(-1) >= 0 ? kNo : kVarying;
  };
  const bool wide = a.is_wide() || b.is_wide();
  return {join_ids(a.bits, b.bits), wide ? join_ids(sign(a), sign(b)) : kAbsent};
}

Id join_reals(const Value& a, const Value& b) {
  if (!a.may_be(kFloat) && !b.may_be(kFloat)) return kAbsent;
  if (!a.may_be_number()) return b.real;
  if (!b.may_be_number()) return a.real;
  return a.real == b.real && a.precision == b.precision ? a.real : kVarying;
}

bool has_fixed_length(const Compound& compound) {
  return compound.form == Form::kTuple || compound.form == Form::kScratch;
}

const char* mismatch(const Compound& a, const Compound& b) {
  if (has_fixed_length(a) && has_fixed_length(b)) {
    return a.extent == b.extent ? nullptr
                                : "this Array has one length on one path and another on another; "
                                  "an Array in a block has a fixed length";
  }
  if (a.form == b.form && a.identity == b.identity && a.extent == b.extent) return nullptr;
  return "this value is one object on one path and another on another, but which it is must be "
         "known before the block runs; use each inside its own branch";
}

Compound join_compounds(const Builder& builder, const Compound& a, const Compound& b) {
  // A tuple that meets a scratch array must become one. Scratch sees to that, from the origins.
  Compound joined = b.form == Form::kScratch ? b : a;
  if (a.form == b.form) {
    for (std::size_t i = 0; i < a.items.size(); ++i) {
      joined.items[i] = join(builder, a.items[i], b.items[i]);
    }
  }
  joined.origins.insert(a.origins.begin(), a.origins.end());
  joined.origins.insert(b.origins.begin(), b.origins.end());
  joined.born = std::max(a.born, b.born);
  return joined;
}

// `shape` with each of its Ids replaced, in a fixed order.
Value replace_ids(const Value& shape, const std::function<Id(Id, v1::Type)>& replace) {
  Value result = shape;
  for (Id& flag : result.is) flag = replace(flag, v1::TYPE_BOOL);
  result.integer.bits = replace(shape.integer.bits, v1::TYPE_INTEGER);
  result.integer.negative = replace(shape.integer.negative, v1::TYPE_BOOL);
  result.real = replace(shape.real, type_of(shape.precision));
  if (shape.compound) {
    Compound compound = *shape.compound;
    for (Value& item : compound.items) item = replace_ids(item, replace);
    result.compound = std::make_shared<const Compound>(std::move(compound));
  }
  return result;
}

void conform_into(Builder& builder, const Value& value, const Value& shape, std::vector<Id>& ids) {
  for (std::size_t kind = 0; kind < kKindCount; ++kind) {
    if (shape.is[kind] == kVarying) ids.push_back(value.is[kind]);
  }
  const bool integer = value.may_be(kInteger);
  if (shape.integer.bits == kVarying) {
    ids.push_back(integer ? value.integer.bits : builder.integer(0));
  }
  if (shape.integer.negative == kVarying) {
    ids.push_back(integer ? sign_of(builder, value.integer) : kNo);
  }
  if (shape.real == kVarying) {
    ids.push_back(value.may_be_number() ? to_real(builder, value, shape.precision)
                                        : builder.zero(type_of(shape.precision)));
  }
  if (!shape.compound) return;
  const bool present = value.compound && value.compound->form == shape.compound->form;
  for (std::size_t i = 0; i < shape.compound->items.size(); ++i) {
    conform_into(builder, present ? value.compound->items[i] : Value{}, shape.compound->items[i],
                 ids);
  }
}

}  // namespace

Value join(const Builder& builder, const Value& a, const Value& b) {
  if (a.flaw != nullptr || b.is_never()) return a;
  if (b.flaw != nullptr || a.is_never()) return b;
  Value shape{.integer = join_integers(builder, a.integer, b.integer),
              .real = join_reals(a, b),
              .precision = std::max(a.precision, b.precision),
              .compound = a.compound ? a.compound : b.compound,
              .bare_nil = std::max(a.bare_nil, b.bare_nil)};
  for (std::size_t kind = 0; kind < kKindCount; ++kind) {
    shape.is[kind] = join_ids(a.is[kind], b.is[kind]);
  }
  if (a.compound && b.compound && a.compound != b.compound) {
    if (const char* flaw = mismatch(*a.compound, *b.compound)) return {.flaw = flaw};
    shape.compound = Value::of(join_compounds(builder, *a.compound, *b.compound)).compound;
  }
  return shape;
}

bool same_shape(const Value& a, const Value& b) {
  if (a.is != b.is || a.integer != b.integer || a.real != b.real || a.precision != b.precision ||
      a.flaw != b.flaw || !a.compound != !b.compound) {
    return false;
  }
  if (a.compound == b.compound) return true;
  const Compound& left = *a.compound;
  const Compound& right = *b.compound;
  return left.form == right.form && left.origins == right.origins &&
         std::ranges::equal(left.items, right.items, same_shape);
}

Value detach(const Value& shape, Id first) {
  return replace_ids(shape, [&](Id id, v1::Type /*type*/) {
    return id >= first && id != kAbsent ? kVarying : id;
  });
}

std::vector<Id> conform(Builder& builder, const Value& value, const Value& shape) {
  std::vector<Id> ids;
  conform_into(builder, value, shape, ids);
  return ids;
}

Value instantiate(const Value& shape, const std::function<Id(v1::Type)>& make) {
  return replace_ids(shape, [&](Id id, v1::Type type) { return id == kVarying ? make(type) : id; });
}

}  // namespace pararuby::frontend
