#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/tree.h"

namespace pararuby::ir {

// What a value gains from each lane to the next: a constant times some of the task's parameters.
struct Stride {
  std::int64_t factor = 0;
  std::vector<std::int64_t> parameters = {};  // their numbers, in order

  auto operator<=>(const Stride&) const = default;  // NOLINT(modernize-use-nullptr)

  [[nodiscard]] bool is_zero() const { return factor == 0; }
  [[nodiscard]] bool is_one() const { return factor == 1 && parameters.empty(); }
};

// The strides that values have in most groups of consecutive elements. They fail where a group
// meets the end of a row, of a mask or of the integers, so whoever uses them must test for that.
struct Strides {
  std::vector<std::optional<Stride>> of;  // by value
  // By value: the number of the parameter, if it is the index divided by one. That is its row.
  std::vector<std::optional<std::int64_t>> row_lengths;
};

// After the other analyses.
Strides find_strides(const Tree& tree);

}  // namespace pararuby::ir
