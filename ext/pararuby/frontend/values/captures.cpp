#include "ext/pararuby/frontend/values/captures.h"

#include <algorithm>
#include <set>

#include "ir/opcodes.h"

namespace pararuby::frontend {
namespace {

// The position of `item`, which is added if it is not there.
template <class Item>
std::int64_t find_or_add(std::vector<Item>& items, const Item& item) {
  const std::int64_t position = std::ranges::find(items, item) - items.begin();
  if (position == std::ssize(items)) items.push_back(item);
  return position;
}

}  // namespace

Value from_column(Builder& builder, Id entry, v1::Dtype dtype) {
  if (dtype == v1::DTYPE_BOOL) return Value::boolean(builder, entry);
  if (dtype == v1::DTYPE_FLOAT32) return Value::of(entry, Precision::kSingle);
  if (dtype == v1::DTYPE_FLOAT64) return Value::of(entry, Precision::kDouble);
  return Value::of(Integer{entry, dtype == v1::DTYPE_UINT64 ? kNo : kAbsent});
}

Value Captures::value_of(std::size_t capture) {
  switch (captures_[capture].kind) {
    case Capture::Kind::kBool:
      return Value::boolean(builder_, parameter({capture}, v1::TYPE_BOOL));
    case Capture::Kind::kInteger:
      return Value::of(Integer{parameter({capture}, v1::TYPE_INTEGER)});
    case Capture::Kind::kUnsigned:
      return Value::of(Integer{parameter({capture}, v1::TYPE_INTEGER), kNo});
    case Capture::Kind::kFloat:
      return Value::of(parameter({capture, {}, true}, v1::TYPE_FLOAT64), Precision::kAdaptable);
    default:
      return Value::of(Compound{.form = Compound::Form::kView,
                                .items = {Value::of(Integer{builder_.integer(0)})},
                                .identity = static_cast<std::int64_t>(capture)});
  }
}

std::optional<Value> Captures::neighbourhood() {
  if (captures_.empty() || captures_.back().kind != Capture::Kind::kNeighbourhood) return {};
  return value_of(captures_.size() - 1);
}

Id Captures::length_of(std::size_t capture, std::size_t axis) {
  return parameter({capture, axis}, v1::TYPE_INTEGER);
}

std::int64_t Captures::table_of(std::size_t capture, std::size_t column) {
  return find_or_add(tables_, {capture, column});
}

Id Captures::parameter(const Kernel::Parameter& source, v1::Type type) {
  for (const Assumption& assumption : assumptions_) {
    if (assumption.value && assumption.parameter == source) {
      return builder_.global(v1::OPCODE_CONSTANT, type, *assumption.value);
    }
  }
  const std::int64_t position = find_or_add(parameters_, source);
  return builder_.global(v1::OPCODE_PARAMETER, type, position, source.axis.has_value());
}

std::int64_t Captures::fix(Id integer, const std::string& what) {
  if (const auto known = builder_.integer_constant(integer)) return *known;
  const std::string refusal = what +
                              " must be a literal or a captured Integer, since it is fixed "
                              "when the block is compiled";
  const std::size_t assumed = assumptions_.size();
  std::set<Id> seen;
  for (std::vector<Id> waiting{integer}; !waiting.empty();) {
    const Id id = waiting.back();
    waiting.pop_back();
    const Builder::Definition& definition = builder_.definition(id);
    if (!seen.insert(id).second || definition.opcode == v1::OPCODE_CONSTANT) continue;
    if (definition.opcode == v1::OPCODE_PARAMETER) {
      const Kernel::Parameter& source = parameters_[definition.immediate];
      assumptions_.push_back({source, source.read(captures_)});
    } else if (definition.operands.empty() || ir::is_in(definition.opcode, ir::Family::kMemory)) {
      builder_.refuse(refusal);
    }
    waiting.insert(waiting.end(), definition.operands.begin(), definition.operands.end());
  }
  if (assumptions_.size() == assumed) builder_.refuse(refusal);
  throw StartOver{};
}

bool Captures::assume_at_least(Id integer, std::int64_t lowest) {
  const Builder::Definition& definition = builder_.definition(integer);
  if (definition.opcode != v1::OPCODE_PARAMETER) return false;
  const Assumption wanted{parameters_[definition.immediate], std::nullopt, lowest};
  if (!wanted.holds(captures_)) return false;
  const auto implies_it = [&](const Assumption& assumption) {
    return assumption.parameter == wanted.parameter && assumption.lowest >= lowest;
  };
  if (std::ranges::none_of(assumptions_, implies_it)) assumptions_.push_back(wanted);
  return true;
}

}  // namespace pararuby::frontend
