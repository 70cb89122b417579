// A reduction's `combine` for the nodes within one warp's tile. Those come from few elements, so
// their integers have bounds that rule out overflow and often fit 32 bits. A GPU's registers have
// no more, and 64-bit arithmetic takes two to four times the instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/tree.h"

namespace pararuby::cuda {

struct TileCombines {
  // For any elements. There is none if it would be no cheaper than the stage's own.
  std::optional<ir::Tree> bounded;

  // For elements whose `tested` columns are all in -2^bits...2^bits, which keeps nodes to 32 bits.
  struct Small {
    ir::Tree tree;
    int bits = 0;
    std::vector<int> tested;
    int least_blocks = 1;  // for the launch bounds
  };
  std::optional<Small> small;
};

// The trees are the stage's own, and a tile has 2^levels elements.
TileCombines analyse_tile_combines(const v1::Stage& stage, const ir::Tree& element,
                                   const ir::Tree& combine, int levels);

// Whether it has no loop and touches no memory, so that wrong operands can do no harm.
bool is_harmless_after_fault(const ir::Tree& tree);

// By value: whether it is an integer that can be an int wherever it is used.
std::vector<bool> narrow_values(const ir::Tree& tree);

}  // namespace pararuby::cuda
