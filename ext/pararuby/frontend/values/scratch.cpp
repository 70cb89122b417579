#include "ext/pararuby/frontend/values/scratch.h"

#include <algorithm>
#include <utility>

#include "ext/pararuby/frontend/values/captures.h"

namespace pararuby::frontend {
namespace {

// `value`, as if each array in it were born at `born`.
Value reborn(Value value, std::size_t born) {
  if (!value.compound) return value;
  Compound compound = *value.compound;
  if (compound.born != 0) compound.born = born;
  for (Value& item : compound.items) item = reborn(item, born);
  value.compound = std::make_shared<const Compound>(std::move(compound));
  return value;
}

}  // namespace

const void* Scratch::root_of(const void* origin) const {
  while (const void* parent = plan_.families.at(origin).parent) origin = parent;
  return origin;
}

std::size_t Scratch::slots_of(const void* family) const {
  return std::count_if(flow_.allocations().begin(), flow_.allocations().end(),
                       [&](const void* one) { return one != nullptr && root_of(one) == family; });
}

Value Scratch::allocate(const void* origin, std::size_t length) {
  plan_.families.try_emplace(origin);
  const void* family = root_of(origin);
  std::size_t& stride = plan_.families[family].stride;
  stale_ = stale_ || (length > stride && stride != 0);
  stride = std::max(stride, length);
  const Id slot = builder_.integer(static_cast<std::int64_t>(slots_of(family)));
  return Value::of(Compound{.form = Compound::Form::kScratch,
                            .items = {Value::of(Integer{slot})},
                            .extent = length,
                            .origins = {origin},
                            .born = flow_.allocate(origin)});
}

// Makes one family of all the places that may have made `array`.
const void* Scratch::unite(const Compound& array) {
  if (array.origins.contains(nullptr)) {
    builder_.refuse("an element of a captured array cannot be changed; copy it with `dup` first");
  }
  bool changed = array.form == Compound::Form::kTuple;
  for (const void* origin : array.origins) changed |= plan_.families.try_emplace(origin).second;
  const void* root = root_of(*array.origins.begin());
  for (const void* origin : array.origins) {
    const void* other = root_of(origin);
    if (other == root) continue;
    plan_.families[other].parent = root;
    changed = true;
  }
  if (changed) throw StartOver{};
  return root;
}

Scratch::Place Scratch::locate(const Compound& array, Id index) {
  const void* root = unite(array);
  Plan::Family& family = plan_.families[root];
  const Id slot = array.items[0].integer.bits;
  const std::optional<std::int64_t> position = builder_.integer_constant(index);
  if (!family.is_indexed && position) return {root, static_cast<std::size_t>(*position), slot};
  if (!std::exchange(family.is_indexed, true) && !family.shapes.empty()) {
    family.shapes.clear();
    throw StartOver{};
  }
  const Id stride = builder_.integer(static_cast<std::int64_t>(family.stride));
  const Id start = builder_.apply(v1::OPCODE_WRAPPING_MULTIPLY, {slot, stride});
  return {root, 0, builder_.apply(v1::OPCODE_WRAPPING_ADD, {start, index})};
}

std::int64_t Scratch::column(const Place& place, std::size_t part, v1::Type type) {
  const auto [entry, added] =
      column_numbers_.try_emplace({place.family, place.position, part}, std::ssize(columns_));
  if (added) columns_.emplace_back(place.family, type);
  return entry->second;
}

Value Scratch::load(const Compound& array, Id index) {
  const Place place = locate(array, index);
  std::size_t part = 0;
  const Value element =
      instantiate(plan_.families[place.family].shapes[place.position], [&](v1::Type type) {
        return builder_.emit(v1::OPCODE_SCRATCH_LOAD, type, {place.address},
                             column(place, part++, type));
      });
  // What an array holds is no younger than it is.
  return reborn(element, array.born);
}

void Scratch::store(const Compound& array, Id index, const Value& value) {
  if (!builder_.reachable) return;
  const Place place = locate(array, index);
  if (flow_.is_younger(youngest(value), array.born)) {
    builder_.refuse(
        "an Array that is made in a loop and changed cannot be stored in one from outside the "
        "loop; use one flat Array, with an index such as `i * width + j`");
  }
  Value& shape = plan_.families[place.family].shapes[place.position];
  Value wider = detach(join(builder_, shape, value), kFirstLocal);
  const auto is_entry = [&](Id id) {
    return builder_.definition(id).opcode == v1::OPCODE_SCRATCH_LOAD;
  };
  if (flow_.is_total(value, is_entry))
    wider.precision = std::max(wider.precision, Precision::kTotal);
  if (!same_shape(shape, wider)) {
    stale_ = stale_ || !shape.is_never();
    shape = wider;
    shape.bare_nil = 0;
  }
  const std::vector<Id> parts = conform(builder_, value, shape);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    builder_.append({.opcode = v1::OPCODE_SCRATCH_STORE,
                     .site = builder_.site,
                     .operands = {place.address, parts[part]},
                     .immediate = column(place, part, builder_.type_of(parts[part]))});
  }
}

std::vector<v1::Scratch> Scratch::memory() const {
  std::vector<v1::Scratch> arrays;
  for (const auto& [root, type] : columns_) {
    const Plan::Family& family = plan_.families.at(root);
    v1::Scratch& array = arrays.emplace_back();
    array.set_type(type);
    array.set_length(slots_of(root) * (family.is_indexed ? family.stride : 1));
  }
  return arrays;
}

}  // namespace pararuby::frontend
