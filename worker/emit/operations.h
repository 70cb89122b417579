#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/interval.h"
#include "ir/tree.h"
#include "pararuby/v1/kernel.pb.h"

namespace pararuby::emit {

// An expression that needs no parentheses, and what is known about its value.
struct Operand {
  std::string text;
  v1::Type type = v1::TYPE_INTEGER;
  bool varying = false;
  ir::Interval range = {};

  // As a vector if that is wanted, and otherwise as it is.
  [[nodiscard]] std::string as(bool vector) const {
    return vector && !varying ? "spread(" + text + ")" : text;
  }
};

// A value by its name in the source.
Operand operand_of(std::uint32_t value, const ir::Tree& tree, ir::Interval range = {});
std::vector<Operand> operands_of(const ir::Statement& statement, const ir::Tree& tree);

// Uniform arguments are spread if the call is on vectors.
std::string call_of(std::string_view function, const std::vector<Operand>& arguments,
                    bool on_vectors);

// A cheap test of a whole group: that no lane of `words` has this bit or a higher one. If it
// passes, the operation does not fault, and `quick` is its value unless that is empty.
struct Screen {
  std::string words;
  int bit = 0;
  std::string quick = {};
};

// Both are vectors if any operand is one.
struct Lowered {
  std::string value;
  std::string fault = {};  // when the element faults; empty if it cannot
  std::optional<Screen> screen = {};
};

inline constexpr const char* kAllLanes = "kAllLanes";

// The cheapest expression that the ranges allow for an instruction that only computes. `active`
// names the mask of the lanes that count.
Lowered lower_operation(const v1::Instruction& instruction, const std::vector<Operand>& operands,
                        v1::Type result, const std::string& active);

// The same for WRAP_INDEX, and for the index of any access to memory.
Lowered lower_index(const Operand& index, const Operand& length);

}  // namespace pararuby::emit
