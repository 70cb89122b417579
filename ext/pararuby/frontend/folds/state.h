// The state that a fold carries from one element to the next, and how it lies in columns.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ext/pararuby/frontend/values/element_type.h"
#include "ext/pararuby/frontend/values/value.h"

namespace pararuby::frontend {

struct Context;

// A state as Ruby has it: `init`, or the result.
struct StateValue {
  Kind kind = kNil;
  std::int64_t bits = 0;  // a number's, encoded like a CONSTANT's `immediate`
  bool is_unsigned = false;
  std::vector<StateValue> members{};

  bool operator==(const StateValue&) const = default;
};

// The classes that a state may have. With just one it lies in columns as an element does. With
// several, as after `inject(nil)`, a column with its Kind comes first, and then each class's own.
struct StateType {
  bool may_be_nil = false;
  bool may_be_bool = false;
  v1::Dtype integer = v1::DTYPE_UNSPECIFIED;
  v1::Dtype real = v1::DTYPE_UNSPECIFIED;
  std::vector<StateType> members{};

  // Floats get the dtype `real`, unless they are float64 elements.
  static StateType of(const StateValue& value, v1::Dtype real);
  static StateType of(const ElementType& element, v1::Dtype real);
  // Makes room for a block's result. Throws CompileError if no fixed columns can hold both.
  void widen(Context& context, const Value& value, v1::Dtype narrowest_real, bool may_be_unsigned);

  [[nodiscard]] bool is_tagged() const;
  // Whether it is an Integer or a Float, and nothing else.
  [[nodiscard]] bool is_mixed() const;
  [[nodiscard]] bool has_tags() const;  // at any depth
  // The same, but what is mixed is a Float.
  [[nodiscard]] StateType unmixed() const;
  [[nodiscard]] ElementType layout() const;
  // What an array of such states has as its dtype. It cannot hold nil.
  [[nodiscard]] ElementType natural() const;

  // Whether the block changes an Array inside the state that `read` gave it.
  [[nodiscard]] bool has_changed_member(Context& context) const;

  // `column` gives the columns in turn.
  Value read(Context& context, const std::function<Id(v1::Dtype)>& column) const;
  void write(Context& context, const Value& value, std::vector<Id>& columns) const;
  void encode(const StateValue& value, std::vector<std::int64_t>& words) const;
  // Takes its own from the front of `words`.
  StateValue decode(std::span<const std::int64_t>& words) const;

  bool operator==(const StateType&) const = default;
};

// Throws CompileError if one Array may be in two places of a state, since columns would make two of
// it.
void refuse_shared_arrays(Context& context, const Value& state);

}  // namespace pararuby::frontend
