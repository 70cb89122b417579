#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/linalg/panel.h"

namespace pararuby::cuda {

// Nothing stops a call of cuBLAS, so none is given much more than this: 20 ms of an H100.
constexpr double kMostOperationsInCall = 0x1p40;

// How a product of the host's matrices is cut. Each step multiplies `rows` by `depth` of A and
// `depth` by `columns` of B. Steps go through the depth, then down the rows, then across the
// columns. A matrix of several tiles has room for two on the card, so that one can move while the
// other is in use.
struct Tiling {
  struct Room {
    std::size_t tile_bytes = 0;  // a multiple of the card's alignment
    std::size_t tiles = 0;

    [[nodiscard]] std::size_t bytes() const { return tile_bytes * tiles; }
  };

  [[nodiscard]] std::size_t bytes() const { return a.bytes() + b.bytes() + output.bytes(); }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  Room a;
  Room b;
  Room output;
};

// The one that should be fastest among those that take at most `room` bytes, or else the smallest.
Tiling choose_tiling(const linalg::Product& product, std::size_t room);

}  // namespace pararuby::cuda
