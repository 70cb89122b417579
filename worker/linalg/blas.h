// Single calls of OpenBLAS, on this thread. None can be interrupted, so callers keep them short. No
// matrix is empty, and all sizes are below 2^31.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "worker/linalg/matrix.h"

namespace pararuby::linalg::blas {

// The two halves of an LU factorisation. The lower has ones on its diagonal, which are not stored.
enum class Triangle : std::uint8_t { kLower, kUpper };

void multiply(const Update& update);

// Replaces B with the X for which that triangle of `square`, times X, is B.
void solve(const Matrix& square, Triangle triangle, const Matrix& b);

// Swaps row `first + i` with row `pivots[i]`, for each i in turn.
void swap_rows(const Matrix& matrix, std::int64_t first, std::span<const int> pivots);

// LU with partial pivoting, of a matrix with no more columns than rows. It fills in a pivot for
// each column, as for swap_rows from 0, and gives the first column whose pivot is zero.
std::optional<std::int64_t> factor(const Matrix& matrix, std::span<int> pivots);

}  // namespace pararuby::linalg::blas
