#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ir/tree.h"

namespace pararuby::ir {

// A loop that comes round only by adding one to a uniform counter, while that is below an end.
struct Counting {
  std::uint32_t counter = 0;
  std::uint32_t start = 0;
  std::uint32_t end = 0;  // from outside the loop
  bool includes_end = false;
  Interval starts = {};
  Interval ends = {};
  // The loop's plain statements in order, and whether the counter has passed its test at each.
  std::vector<std::pair<const Statement*, bool>> statements = {};
};

// After both analyses.
std::optional<Counting> counting_of(const Statement& loop, const Tree& tree);

}  // namespace pararuby::ir
