#include "worker/linalg/scaling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

#include "worker/linalg/rows.h"

namespace pararuby::linalg {
namespace {

// Rows or columns are left alone if their totals are this close to each other and to 1.
constexpr double kWidestSpread = 0x1p8;
constexpr double kFurthestFromOne = 0x1p40;
// The product of two powers of two with such exponents is a normal float.
constexpr int kModerateExponent = 500;
constexpr int kNoExponent = -1'000'000;
constexpr std::int64_t kRowsAtOnce = 8;

bool are_balanced(const std::vector<double>& totals) {
  const auto [least, most] = std::ranges::minmax(totals);
  return most <= least * kWidestSpread && least >= 1 / kFurthestFromOne && most <= kFurthestFromOne;
}

bool are_moderate(const Exponents& exponents) {
  return std::ranges::all_of(exponents, [](int one) { return std::abs(one) <= kModerateExponent; });
}

// Of Infinity it is 1024.
int exponent_of(double number) {
  const auto field = static_cast<int>(std::bit_cast<std::uint64_t>(number) << 1U >> 53U);
  if (field != 0) return field - 1023;
  return number == 0 ? kNoExponent : std::ilogb(number);
}

// The exponent that brings a number with that one to 1, and 0 for a zero.
int undoing(int exponent) { return exponent < kNoExponent / 2 ? 0 : -exponent; }

// The exponent that moves a right-hand side, whose entries have exponents in this range, to where
// its solution has room. That is below the middle, since small pivots make a solution larger. Each
// later bound matters more: digits for residuals, room for sums, and keeping every entry whole.
int move_for(int lowest, int highest) {
  int move = -256 - (lowest + highest) / 2;
  move = std::min(std::max(move, -900 - lowest), 1000 - highest);
  return std::min(std::max(move, -1022 - lowest), 1023 - highest);
}

struct Scaling {
  Exponents rows;
  Exponents columns;

  [[nodiscard]] std::int64_t total() const {
    return std::reduce(rows.begin(), rows.end(), std::int64_t{0}) +
           std::reduce(columns.begin(), columns.end(), std::int64_t{0});
  }
};

// As LAPACK's dgeequb, this brings the largest entry of each row to 1, and then that of each
// column. The columns begin with the scales that are given.
Scaling equilibrate(const Host& host, const Matrix& matrix, const Exponents& columns) {
  Scaling scaling{Exponents(matrix.rows), Exponents(matrix.columns, kNoExponent)};
  std::mutex mutex;
  host.for_ranges(matrix.rows, 4 * matrix.columns, [&](IndexRange some) {
    Exponents highest(matrix.columns, kNoExponent);
    for (std::int64_t row = some.begin; row < some.end; ++row) {
      const rows::Row entries = matrix.entries(row);
      int largest = kNoExponent;
      for (std::size_t i = 0; i < entries.size(); ++i) {
        largest = std::max(largest, exponent_of(entries[i]) + columns[i]);
      }
      const int own = undoing(largest);
      scaling.rows[row] = own;
      for (std::size_t i = 0; i < entries.size(); ++i) {
        highest[i] = std::max(highest[i], exponent_of(entries[i]) + own);
      }
    }
    const std::lock_guard lock(mutex);
    std::ranges::transform(scaling.columns, highest, scaling.columns.begin(), std::ranges::max);
  });
  std::ranges::transform(scaling.columns, scaling.columns.begin(), undoing);
  return scaling;
}

}  // namespace

double times_power_of_two(double number, int exponent) {
  if (std::abs(exponent) > 1022) return std::ldexp(number, exponent);
  return number * std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

ScaledMatrix::ScaledMatrix(const Host& host, const Matrix& matrix)
    : host_(host), matrix_(matrix), rows_(matrix.rows), columns_(matrix.columns) {
  std::vector<double> row_totals(matrix.rows);
  std::vector<double> column_totals(matrix.columns);
  std::mutex mutex;
  host.for_ranges(matrix.rows, matrix.columns, [&](IndexRange some) {
    std::vector<double> own(matrix.columns);
    for (std::int64_t row = some.begin; row < some.end; ++row) {
      row_totals[row] = rows::add_magnitudes(matrix.entries(row), own.data());
    }
    const std::lock_guard lock(mutex);
    std::ranges::transform(column_totals, own, column_totals.begin(), std::plus());
  });
  has_nan_ = std::ranges::any_of(row_totals, [](double total) { return std::isnan(total); });
  if (has_nan_ || (are_balanced(row_totals) && are_balanced(column_totals))) return;
  for (std::int64_t row = 0; row < matrix.rows && is_finite_; ++row) {
    is_finite_ = std::isfinite(row_totals[row]) ||
                 std::ranges::none_of(matrix.entries(row), [](double a) { return std::isinf(a); });
  }
  if (!is_finite_) return;

  // Among zeros, a large column makes some rows look large, and the reverse. Of the two orders, the
  // one that leaves the determinant larger has not been misled.
  Exponents by_totals;
  for (const double total : column_totals) by_totals.push_back(undoing(exponent_of(total)));
  const Scaling rows_first = equilibrate(host, matrix, columns_);
  const Scaling columns_first = equilibrate(host, matrix, by_totals);
  const Scaling& best = columns_first.total() > rows_first.total() ? columns_first : rows_first;
  rows_ = best.rows;
  columns_ = best.columns;
  is_scaled_ = true;
}

void ScaledMatrix::lift_column(std::int64_t column) {
  columns_[column] += 2 * std::numeric_limits<double>::digits;
  is_scaled_ = true;
}

void ScaledMatrix::by_rows(std::int64_t uses,
                           const std::function<void(IndexRange, const Matrix&)>& work) const {
  std::vector<double> factors;
  if (is_scaled_ && are_moderate(rows_) && are_moderate(columns_)) {
    for (const int exponent : columns_) factors.push_back(times_power_of_two(1, exponent));
  }
  const auto scale_row = [&](std::int64_t row, double* to) {
    const rows::Row entries = matrix_.entries(row);
    if (!factors.empty()) {
      return rows::scale(entries, times_power_of_two(1, rows_[row]), factors.data(), to);
    }
    for (std::size_t i = 0; i < entries.size(); ++i) {
      to[i] = times_power_of_two(entries[i], rows_[row] + columns_[i]);
    }
  };
  host_.for_ranges(matrix_.rows, uses * matrix_.columns, [&](IndexRange all) {
    if (!is_scaled_) return work(all, matrix_.rows_in(all));
    const Workspace tile(v1::DTYPE_FLOAT64, std::min(kRowsAtOnce, all.size()), matrix_.columns);
    for (IndexRange some{all.begin, all.begin}; some.end < all.end;) {
      some = {some.end, std::min(some.end + kRowsAtOnce, all.end)};
      for (std::int64_t i = 0; i < some.size(); ++i) {
        scale_row(some.begin + i, tile.matrix().row<double>(i));
      }
      work(some, tile.matrix().rows_in({0, some.size()}));
    }
  });
}

Exponents ScaledMatrix::scale(const Matrix& b, const Matrix& to) const {
  Exponents highest(b.columns, kNoExponent);
  Exponents lowest(b.columns, -kNoExponent);
  Exponents moves(b.columns);
  host_.for_ranges(b.columns, 8 * b.rows, [&](IndexRange some) {
    for (std::int64_t row = 0; row < b.rows; ++row) {
      for (std::int64_t i = some.begin; i < some.end; ++i) {
        const double entry = b.row<double>(row)[i];
        if (entry == 0 || !std::isfinite(entry)) continue;
        const int exponent = exponent_of(entry) + rows_[row];
        highest[i] = std::max(highest[i], exponent);
        lowest[i] = std::min(lowest[i], exponent);
      }
    }
    for (std::int64_t i = some.begin; i < some.end; ++i) moves[i] = move_for(lowest[i], highest[i]);
    for (std::int64_t row = 0; row < b.rows; ++row) {
      for (std::int64_t i = some.begin; i < some.end; ++i) {
        to.row<double>(row)[i] = times_power_of_two(b.row<double>(row)[i], rows_[row] + moves[i]);
      }
    }
  });
  return moves;
}

void ScaledMatrix::unscale(const Matrix& x, const Exponents& moves) const {
  host_.for_ranges(x.rows, 2 * x.columns, [&](IndexRange some) {
    for (std::int64_t row = some.begin; row < some.end; ++row) {
      double* const entries = x.row<double>(row);
      for (std::int64_t i = 0; i < x.columns; ++i) {
        entries[i] = times_power_of_two(entries[i], columns_[row] - moves[i]);
      }
    }
  });
}

}  // namespace pararuby::linalg
