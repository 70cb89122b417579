#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pararuby/v1/kernel.pb.h"
#include "worker/cuda/emit/sink.h"

namespace pararuby::ir {
struct Tree;
}

namespace pararuby::cuda {

// What a kernel's source and the host that launches it must agree on.
struct TileLayout {
  // The words that follow the Call in a kernel's parameter begin with the inputs' addresses.
  static constexpr int kTableWords = 2;   // its address and its length
  static constexpr int kWindowWords = 3;  // the address and number of its first entry; its length
  static constexpr int kBandWords = 3;    // a kernels::Band

  Sink sink;
  int run = 1;  // see kernels/cuda/tuning.h
  int rows = 1;
  std::vector<std::int64_t> bands;  // the `immediate` of each distinct IN_BAND, in ascending order
  std::vector<std::int64_t> divisors;  // the parameters that something is divided by, likewise

  int first_output = 0;
  int first_table = 0;
  int first_window = 0;
  int first_band = 0;
  int first_parameter = 0;
  int first_reciprocal = 0;  // one for each divisor; see kernels::Divisor
  int words = 0;

  [[nodiscard]] bool unrolled() const { return run * rows > 1; }
  // All threads' shares together are 2^this elements.
  [[nodiscard]] int tile_level() const;
};

// The trees are those of the stage's functions_of. Throws kDevice if the stage needs more than a
// GPU's thread can have.
TileLayout choose_layout(const v1::Stage& stage, const std::array<ir::Tree, 3>& trees);

}  // namespace pararuby::cuda
