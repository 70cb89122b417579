#include "worker/linalg/blas.h"

#include <algorithm>

#include "worker/linalg/openblas.h"

namespace pararuby::linalg::blas {
namespace {

// From cblas.h.
constexpr int kRowMajor = 101;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;
constexpr int kUpperHalf = 121;
constexpr int kLowerHalf = 122;
constexpr int kOwnDiagonal = 131;
constexpr int kUnitDiagonal = 132;
constexpr int kOnTheLeft = 141;

// OpenBLAS multiplies about twice as fast as it solves, so larger triangles are halved.
constexpr std::int64_t kLargestTriangle = 32;

int as_int(std::int64_t size) { return static_cast<int>(size); }

int orientation(bool is_transposed) { return is_transposed ? kTransposed : kAsStored; }

// gemm packs both operands, which for a single row or column takes longer than the product.
template <class Real>
void multiply_with(const Routines<Real>& routines, const Update& update) {
  const Product& product = update.product;
  const int rows = as_int(product.rows);
  const int columns = as_int(product.columns);
  const int depth = as_int(product.depth);
  const auto alpha = static_cast<Real>(product.alpha);
  const auto beta = static_cast<Real>(product.beta);
  const auto* const a = reinterpret_cast<const Real*>(update.a);
  const auto* const b = reinterpret_cast<const Real*>(update.b);
  auto* const c = reinterpret_cast<Real*>(update.c);
  const int a_stride = as_int(update.a_stride);
  const int b_stride = as_int(update.b_stride);
  const int c_stride = as_int(update.c_stride);
  const bool flip_a = product.transpose_a;
  const bool flip_b = product.transpose_b;

  if (rows > 1 && columns > 1) {
    return routines.gemm(kRowMajor, orientation(flip_a), orientation(flip_b), rows, columns, depth,
                         alpha, a, a_stride, b, b_stride, beta, c, c_stride);
  }
  // Some versions of gemv scale C by a beta of 0, which would keep any NaN that is there.
  for (std::int64_t i = 0; beta == 0 && i < std::max(rows, columns); ++i) {
    c[columns == 1 ? i * c_stride : i] = 0;
  }
  if (columns == 1) {
    routines.gemv(kRowMajor, orientation(flip_a), flip_a ? depth : rows, flip_a ? rows : depth,
                  alpha, a, a_stride, b, flip_b ? 1 : b_stride, beta, c, c_stride);
  } else {
    routines.gemv(kRowMajor, orientation(!flip_b), flip_b ? columns : depth,
                  flip_b ? depth : columns, alpha, b, b_stride, a, flip_a ? a_stride : 1, beta, c,
                  1);
  }
}

template <class Real>
void solve_with(const Routines<Real>& routines, const Matrix& square, Triangle triangle,
                const Matrix& b) {
  const bool is_lower = triangle == Triangle::kLower;
  const int half = is_lower ? kLowerHalf : kUpperHalf;
  const int diagonal = is_lower ? kUnitDiagonal : kOwnDiagonal;
  if (b.columns == 1) {
    return routines.trsv(kRowMajor, half, kAsStored, diagonal, as_int(b.rows), square.row<Real>(0),
                         as_int(square.stride), b.row<Real>(0), as_int(b.stride));
  }
  if (b.rows <= kLargestTriangle) {
    return routines.trsm(kRowMajor, kOnTheLeft, half, kAsStored, diagonal, as_int(b.rows),
                         as_int(b.columns), 1, square.row<Real>(0), as_int(square.stride),
                         b.row<Real>(0), as_int(b.stride));
  }
  const std::int64_t middle = (b.rows / kLargestTriangle + 1) / 2 * kLargestTriangle;
  IndexRange first{0, middle};
  IndexRange second{middle, b.rows};
  if (!is_lower) std::swap(first, second);
  solve_with(routines, square.part(first, first), triangle, b.rows_in(first));
  multiply_with(routines,
                subtraction(b.rows_in(second), square.part(second, first), b.rows_in(first)));
  solve_with(routines, square.part(second, second), triangle, b.rows_in(second));
}

// LAPACK wants columns to be contiguous, so it works on a transposed copy.
template <class Real>
int factor_with(const Routines<Real>& routines, const Matrix& matrix, const Matrix& transposed,
                int* pivots) {
  const int rows = as_int(matrix.rows);
  const int columns = as_int(matrix.columns);
  const int stride = as_int(transposed.stride);
  routines.omatcopy(kRowMajor, kTransposed, rows, columns, 1, matrix.row<Real>(0),
                    as_int(matrix.stride), transposed.row<Real>(0), stride);
  int zero_pivot = 0;
  routines.getrf(&rows, &columns, transposed.row<Real>(0), &stride, pivots, &zero_pivot);
  routines.omatcopy(kRowMajor, kTransposed, columns, rows, 1, transposed.row<Real>(0), stride,
                    matrix.row<Real>(0), as_int(matrix.stride));
  return zero_pivot;
}

}  // namespace

void multiply(const Update& update) {
  OpenBlas().with(update.product.dtype == v1::DTYPE_FLOAT32,
                  [&](const auto& routines) { multiply_with(routines, update); });
}

void solve(const Matrix& square, Triangle triangle, const Matrix& b) {
  OpenBlas().with(b.is_single(),
                  [&](const auto& routines) { solve_with(routines, square, triangle, b); });
}

void swap_rows(const Matrix& matrix, std::int64_t first, std::span<const int> pivots) {
  OpenBlas().with(matrix.is_single(), [&]<class Real>(const Routines<Real>& routines) {
    std::int64_t row = first;
    for (const int pivot : pivots) {
      if (pivot != row) {
        routines.swap(as_int(matrix.columns), matrix.row<Real>(row), 1, matrix.row<Real>(pivot), 1);
      }
      ++row;
    }
  });
}

std::optional<std::int64_t> factor(const Matrix& matrix, std::span<int> pivots) {
  const Workspace transposed(matrix.dtype, matrix.columns, matrix.rows);
  const int zero_pivot = OpenBlas().with(matrix.is_single(), [&](const auto& routines) {
    return factor_with(routines, matrix, transposed.matrix(), pivots.data());
  });
  // LAPACK counts from 1. Among NaNs, some kernels find a largest entry that is not there.
  for (int& pivot : pivots) pivot = std::clamp(pivot - 1, 0, as_int(matrix.rows) - 1);
  return zero_pivot > 0 ? std::optional<std::int64_t>(zero_pivot - 1) : std::nullopt;
}

}  // namespace pararuby::linalg::blas
