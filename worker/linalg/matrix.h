#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "worker/linalg/matrix_kernel.h"

namespace pararuby::linalg {

// Row-major floats in the host's memory, which it does not own.
struct Matrix {
  std::byte* data = nullptr;
  v1::Dtype dtype = v1::DTYPE_FLOAT64;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stride = 0;  // in entries

  [[nodiscard]] bool is_single() const { return dtype == v1::DTYPE_FLOAT32; }
  [[nodiscard]] std::size_t entry_bytes() const {
    return is_single() ? sizeof(float) : sizeof(double);
  }

  [[nodiscard]] Matrix part(IndexRange some_rows, IndexRange some_columns) const {
    return {data + (some_rows.begin * stride + some_columns.begin) * entry_bytes(), dtype,
            some_rows.size(), some_columns.size(), stride};
  }
  [[nodiscard]] Matrix rows_in(IndexRange some) const { return part(some, {0, columns}); }
  [[nodiscard]] Matrix columns_in(IndexRange some) const { return part({0, rows}, some); }

  template <class Real>
  [[nodiscard]] Real* row(std::int64_t number) const {
    return reinterpret_cast<Real*>(data) + number * stride;
  }
  // A row of a float64 matrix.
  [[nodiscard]] std::span<const double> entries(std::int64_t number) const {
    return {row<double>(number), static_cast<std::size_t>(columns)};
  }
};

// A matrix with memory of its own, which is uninitialised.
class Workspace {
 public:
  Workspace(v1::Dtype dtype, std::int64_t rows, std::int64_t columns)
      : matrix_{nullptr, dtype, rows, columns, columns} {
    // An odd number of cache lines keeps the entries of a column from evicting each other.
    const auto line = static_cast<std::int64_t>(kCacheLine / matrix_.entry_bytes());
    if (columns > line) matrix_.stride = (((columns + line - 1) / line) | 1) * line;
    bytes_ = allocate_bytes(rows * matrix_.stride * matrix_.entry_bytes());
    matrix_.data = bytes_.data.get();
  }

  [[nodiscard]] const Matrix& matrix() const { return matrix_; }

 private:
  static constexpr std::size_t kCacheLine = 64;

  Matrix matrix_;
  Bytes bytes_;
};

// C -= A * B.
inline Update subtraction(const Matrix& c, const Matrix& a, const Matrix& b) {
  const Product product{c.dtype, c.rows, c.columns, a.columns, false, false, -1, 1};
  return {product, a.data, a.stride, b.data, b.stride, c.data, c.stride};
}

// The part of an update that makes these rows and columns of C, from this much of the depth.
inline Update part_of(Update update, IndexRange rows, IndexRange columns, IndexRange depth) {
  Product& product = update.product;
  const auto offset = [&](IndexRange down, IndexRange across, std::int64_t stride,
                          bool transposed) {
    return (transposed ? across.begin * stride + down.begin : down.begin * stride + across.begin) *
           product.entry_bytes();
  };
  update.a += offset(rows, depth, update.a_stride, product.transpose_a);
  update.b += offset(depth, columns, update.b_stride, product.transpose_b);
  update.c += offset(rows, columns, update.c_stride, false);
  product.rows = rows.size();
  product.columns = columns.size();
  product.depth = depth.size();
  if (depth.begin > 0) product.beta = 1;
  return update;
}

}  // namespace pararuby::linalg
