#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ir/analysis/affine.h"
#include "pararuby/v1/kernel.pb.h"
#include "worker/cpu/compile/settings.h"
#include "worker/emit/code_writer.h"

namespace pararuby::cpu {

// What the host needs to know about a kernel in order to call it.
struct GroupLayout {
  emit::GroupShape group;
  std::int64_t scratch_words = 0;
  std::int64_t group_cost = 1;  // in the units of the cost model, with each loop run once
  bool has_loops = false;
  bool has_batches = false;  // it regroups elements, and does better with more of them in a call
  // A tree whose lowest two levels stay in registers. Its pieces are one group, or at least four.
  bool combines_fours = false;

  // Of a store that goes along rows, but reads with a stride: see worker/cpu/run/tiling.h.
  struct Tiling {
    int row_length = 0;  // the number of that parameter
    ir::Stride stride;
  };
  std::optional<Tiling> tiling{};

  // The fewest elements, beyond one group, that a tree's kernel takes.
  [[nodiscard]] std::int64_t smallest_tree() const {
    return std::int64_t{combines_fours ? 4 : 2} * group.size();
  }
};

// A translation unit. It defines `run` and what else its sink needs; see kernels/cpu/call.h.
struct Program {
  std::string source;
  GroupLayout layout;
};

}  // namespace pararuby::cpu
