// Equilibration by powers of two, which rounds nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "worker/linalg/host.h"

namespace pararuby::linalg {

using Exponents = std::vector<int>;

// A square float64 matrix, seen with its rows and columns scaled. That is done only if they differ
// much in size or lie near the ends of the range, and the matrix itself is never changed.
class ScaledMatrix {
 public:
  ScaledMatrix(const Host& host, const Matrix& matrix);

  [[nodiscard]] bool has_nan() const { return has_nan_; }
  [[nodiscard]] bool is_finite() const { return is_finite_; }
  [[nodiscard]] bool is_scaled() const { return is_scaled_; }

  // Makes a column so much larger that a pivot of it that was subnormal no longer is.
  void lift_column(std::int64_t column);

  // Calls `work` on several threads with ranges of rows, and their scaled entries. Each entry
  // will be used about `uses` times.
  void by_rows(std::int64_t uses, const std::function<void(IndexRange, const Matrix&)>& work) const;

  // Makes the right-hand sides of the scaled system. Each is also moved away from the ends of the
  // range, and `unscale` takes the exponents of those moves, to turn that system's solution into
  // the real one.
  [[nodiscard]] Exponents scale(const Matrix& b, const Matrix& to) const;
  void unscale(const Matrix& x, const Exponents& moves) const;

 private:
  const Host& host_;
  Matrix matrix_;
  Exponents rows_;
  Exponents columns_;
  bool has_nan_ = false;
  bool is_finite_ = true;
  bool is_scaled_ = false;
};

// As std::ldexp, but quick for an exponent of a normal float.
double times_power_of_two(double number, int exponent);

}  // namespace pararuby::linalg
