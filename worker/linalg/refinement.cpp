#include "worker/linalg/refinement.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>
#include <vector>

#include "worker/linalg/lu.h"
#include "worker/linalg/rows.h"

namespace pararuby::linalg {
namespace {

constexpr double kHalfOfTheDigits = 0x1p-26;
constexpr int kMostRounds = 12;
constexpr int kMostCorrections = 3;
// Rounding the true solution to float64 can leave half of this backward error.
constexpr double kTolerance = 0x1p-52;

// The larger of two magnitudes, or NaN if either is.
double larger(double one, double other) { return one > other || std::isnan(one) ? one : other; }

// Right-hand sides are few, so one thread goes over them.
template <class Work>
void each_place(const Matrix& matrix, const Work& work) {
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) work(row, column);
  }
}

double& at(const Matrix& matrix, std::int64_t row, std::int64_t column) {
  return matrix.row<double>(row)[column];
}

void clear(const Matrix& matrix) {
  each_place(matrix, [&](std::int64_t i, std::int64_t j) { at(matrix, i, j) = 0; });
}

Workspace shaped_like(const Matrix& matrix) {
  return {v1::DTYPE_FLOAT64, matrix.rows, matrix.columns};
}

// The largest magnitude in each column.
std::vector<double> column_norms(const Matrix& matrix) {
  std::vector<double> norms(matrix.columns);
  each_place(matrix, [&](std::int64_t i, std::int64_t j) {
    norms[j] = larger(norms[j], std::abs(at(matrix, i, j)));
  });
  return norms;
}

}  // namespace

// Each approximation has half of the digits. The second corrects the first by its precise residual,
// so their sum has them all, which a residual in float64 would not give.
bool Refiner::solve(const Matrix& b, const Matrix& x) {
  if (factors_.is_single() && !count_rounds()) return false;
  const Workspace residual = shaped_like(b);
  const Workspace correction = shaped_like(b);
  // Float64 factors refine a scaled system too, so it takes a third approximation to match them.
  const int fewest_corrections = !factors_.is_single() ? 0 : a_.is_scaled() ? 2 : 1;
  approximate(b, x);
  for (int corrections = 0;; ++corrections) {
    const double error = find_precise_residual(b, x, residual.matrix());
    if (error == 0 || (error <= kTolerance && corrections >= fewest_corrections)) return true;
    if (corrections == kMostCorrections || std::isnan(error)) return false;
    approximate(residual.matrix(), correction.matrix());
    each_place(
        x, [&](std::int64_t i, std::int64_t j) { at(x, i, j) += at(correction.matrix(), i, j); });
  }
}

// Tries the factors on a random right-hand side, which has a part in every direction. How fast its
// corrections shrink estimates the condition number times float32's rounding error. For a singular
// matrix they do not shrink at all, even if those of the real right-hand side would.
bool Refiner::count_rounds() {
  const Workspace workspace(v1::DTYPE_FLOAT64, 3, factors_.rows);
  const auto vector = [&](std::int64_t number) {
    return Matrix{reinterpret_cast<std::byte*>(workspace.matrix().row<double>(number)),
                  v1::DTYPE_FLOAT64, factors_.rows, 1, 1};
  };
  const Matrix b = vector(0);
  const Matrix x = vector(1);
  const Matrix residual = vector(2);
  std::minstd_rand generator;
  std::normal_distribution<double> normal;
  each_place(b, [&](std::int64_t i, std::int64_t j) { at(b, i, j) = normal(generator); });
  clear(x);

  const double first = add_solution(b, x);
  double last = first;
  for (rounds_ = 2; rounds_ <= kMostRounds && std::isfinite(last); ++rounds_) {
    find_residual(b, x, residual);
    const double change = add_solution(residual, x);
    const double rate = change / last;
    if (change * rate <= first * kHalfOfTheDigits) return true;
    if (rate > 0.5) break;
    last = change;
  }
  return false;
}

void Refiner::approximate(const Matrix& b, const Matrix& x) {
  const Workspace residual = shaped_like(b);
  clear(x);
  for (int round = 0; round < rounds_; ++round) {
    if (round > 0) find_residual(b, x, residual.matrix());
    if (add_solution(round > 0 ? residual.matrix() : b, x) == 0) return;
    ++steps_;
  }
}

// Adds what the factors give for b to x, and returns the largest change.
double Refiner::add_solution(const Matrix& b, const Matrix& x) const {
  const Workspace workspace(factors_.dtype, b.rows, b.columns);
  const Matrix& own = workspace.matrix();
  // Each column is brought into float32's range.
  std::vector<int> exponents;
  for (const double norm : column_norms(b)) {
    exponents.push_back(own.is_single() && norm > 0 && std::isfinite(norm) ? std::ilogb(norm) : 0);
  }
  double largest = 0;
  const auto add_in = [&]<class Real>(Real /*type*/) {
    each_place(b, [&](std::int64_t i, std::int64_t j) {
      own.row<Real>(i)[j] = static_cast<Real>(times_power_of_two(at(b, i, j), -exponents[j]));
    });
    substitute(host_, factors_, pivots_, own);
    each_place(x, [&](std::int64_t i, std::int64_t j) {
      const double change = times_power_of_two(own.row<Real>(i)[j], exponents[j]);
      at(x, i, j) += change;
      largest = larger(largest, std::abs(change));
    });
  };
  own.is_single() ? add_in(float{}) : add_in(double{});
  return largest;
}

void Refiner::find_residual(const Matrix& b, const Matrix& x, const Matrix& residual) const {
  each_place(b, [&](std::int64_t i, std::int64_t j) { at(residual, i, j) = at(b, i, j); });
  a_.by_rows(1, [&](IndexRange some, const Matrix& tile) {
    host_.alone().multiply(subtraction(residual.rows_in(some), tile, x));
  });
}

// Gives the componentwise backward error, which is the largest of |b - A x| / (|A| |x|). It is NaN
// if x is not finite, but no precision would give a value to a column of b that has a NaN.
double Refiner::find_precise_residual(const Matrix& b, const Matrix& x,
                                      const Matrix& residual) const {
  const std::vector<double> b_norms = column_norms(b);
  const Workspace unknowns(v1::DTYPE_FLOAT64, x.columns, x.rows);
  each_place(x, [&](std::int64_t i, std::int64_t j) { at(unknowns.matrix(), j, i) = at(x, i, j); });
  std::mutex mutex;
  double worst = 0;
  a_.by_rows(x.columns, [&](IndexRange some, const Matrix& tile) {
    double error = 0;
    each_place(b.rows_in(some), [&](std::int64_t i, std::int64_t j) {
      const auto [value, terms] =
          rows::residual(at(b, some.begin + i, j), tile.entries(i), &at(unknowns.matrix(), j, 0));
      at(residual, some.begin + i, j) = value;
      if (value != 0 && !std::isnan(b_norms[j])) error = larger(error, std::abs(value) / terms);
    });
    const std::lock_guard lock(mutex);
    worst = larger(worst, error);
  });
  return worst;
}

}  // namespace pararuby::linalg
