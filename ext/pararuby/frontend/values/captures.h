#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ext/pararuby/frontend/values/kernel.h"
#include "ext/pararuby/frontend/values/value.h"

namespace pararuby::frontend {

// Thrown when something is learnt that changes code already written. The block is lowered again.
struct StartOver {};

// What a kernel takes for granted about a captured number, beyond its type.
struct Assumption {
  Kernel::Parameter parameter;
  std::optional<std::int64_t> value;
  std::int64_t lowest = 0;  // all that it says without a value

  [[nodiscard]] bool holds(std::span<const Capture> captures) const {
    return value ? parameter.read(captures) == *value : parameter.read(captures) >= lowest;
  }
};

// The block's captures as parameters and tables. Numbers stay parameters, so that a changed one
// needs no new kernel, unless the form of the code depends on them.
class Captures {
 public:
  Captures(Builder& builder, std::span<const Capture> captures)
      : builder_(builder), captures_(captures) {}

  const Capture& operator[](std::size_t capture) const { return captures_[capture]; }

  Value value_of(std::size_t capture);
  std::optional<Value> neighbourhood();
  Id length_of(std::size_t capture, std::size_t axis);
  // The `immediate` of a LOAD from this column.
  std::int64_t table_of(std::size_t capture, std::size_t column);

  // The value of an integer that the code's form depends on, such as an Array's length. If it comes
  // from captures, they become constants. `what` names it in a refusal.
  std::int64_t fix(Id integer, const std::string& what);
  // Whether `integer` is a capture that is no less than that now, which the kernel then assumes.
  bool assume_at_least(Id integer, std::int64_t lowest);

  [[nodiscard]] const std::vector<Kernel::Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<Kernel::Table>& tables() const { return tables_; }
  [[nodiscard]] const std::vector<Assumption>& assumptions() const { return assumptions_; }

 private:
  Id parameter(const Kernel::Parameter& source, v1::Type type);

  Builder& builder_;
  std::span<const Capture> captures_;
  std::vector<Kernel::Parameter> parameters_;
  std::vector<Kernel::Table> tables_;
  std::vector<Assumption> assumptions_;
};

// An entry of a column, which has been widened to its Type.
Value from_column(Builder& builder, Id entry, v1::Dtype dtype);

}  // namespace pararuby::frontend
