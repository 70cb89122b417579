// Iterative refinement of a solution, with factors in float32 or float64.
#pragma once

#include <cstdint>
#include <span>

#include "worker/linalg/scaling.h"

namespace pararuby::linalg {

// Solves with the LU factors of a scaled matrix. Its right-hand sides and solutions are float64.
class Refiner {
 public:
  Refiner(const Host& host, const ScaledMatrix& a, const Matrix& factors,
          std::span<const int> pivots)
      : host_(host), a_(a), factors_(factors), pivots_(pivots) {}

  // Whether x now solves a system that differs from this one by two roundings in each entry at
  // most. With float32 factors it is false too if the matrix is singular, or nearly so.
  bool solve(const Matrix& b, const Matrix& x);

  // The corrections that were made after the first solution.
  [[nodiscard]] std::uint32_t steps() const { return steps_ == 0 ? 0 : steps_ - 1; }

 private:
  bool count_rounds();
  void approximate(const Matrix& b, const Matrix& x);
  double add_solution(const Matrix& b, const Matrix& x) const;
  void find_residual(const Matrix& b, const Matrix& x, const Matrix& residual) const;
  [[nodiscard]] double find_precise_residual(const Matrix& b, const Matrix& x,
                                             const Matrix& residual) const;

  const Host& host_;
  const ScaledMatrix& a_;
  Matrix factors_;
  std::span<const int> pivots_;
  int rounds_ = 1;  // that it takes these factors to get half of float64's digits
  std::uint32_t steps_ = 0;
};

}  // namespace pararuby::linalg
