#pragma once

#include <cstddef>
#include <cstdint>

namespace pararuby::cuda {

// C = alpha * A * B + beta * C in a GPU's memory, in BLAS's own terms: matrices are column-major,
// and C is not read if beta is 0. No size is 0, and C overlaps neither of the others.
struct BlasProduct {
  struct Matrix {
    std::uint64_t address = 0;
    std::int64_t stride = 0;  // entries from one stored column to the next
    bool transposed = false;  // never for C
  };

  std::size_t entry_bytes = 0;  // 4 for float32 and 8 for float64
  std::int64_t rows = 0;        // of C
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  double alpha = 1;
  double beta = 0;
  Matrix a;
  Matrix b;
  Matrix c;
};

}  // namespace pararuby::cuda
