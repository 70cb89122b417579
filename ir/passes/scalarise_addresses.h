#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "ir/tree.h"

namespace pararuby::ir {

inline constexpr std::int64_t kMostStridedLanes = 32;

// A function for a whole group of consecutive elements in one row. An integer that has a stride is
// worked out and checked as a scalar, for the first lane. It may fault where the original does not,
// and the original must then be run.
//
// It has two things that no task's function has. Its one ARGUMENT is the lane's number. A LOAD or a
// WINDOW_LOAD may have four operands: the first lane's index, the stride, the distance from the
// first lane's to the last's, and the lane's number. The code around it defines
// windowN_forerunner for each window.
struct Strided {
  Tree tree;
  std::size_t per_row = 0;  // so many statements at the body's start are the same all along a row

  // The numbers of parameters beyond the stage's, which the code around it defines.
  std::int64_t first_index = 0;
  std::int64_t last_lane = 0;
  std::map<std::int64_t, std::int64_t> rows;  // the group's, by the parameter that is their length
};

// Of a tree from analyse_for_cpu. Nothing if it would save too little.
std::optional<Strided> scalarise_addresses(const Tree& tree, const v1::Stage& stage);

}  // namespace pararuby::ir
