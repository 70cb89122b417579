#include "worker/linalg/rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace pararuby::linalg::rows {
namespace {

// A sum is kept in this many parts, so that the compiler can use vectors without reordering it.
constexpr std::size_t kParts = 8;
using Parts = std::array<double, kParts>;

template <class Work>
[[gnu::always_inline]] inline void in_parts(std::size_t count, const Work& work) {
  std::size_t first = 0;
  for (; first + kParts <= count; first += kParts) {
#pragma GCC unroll 1
    for (std::size_t part = 0; part < kParts; ++part) work(first + part, part);
  }
  for (; first < count; ++first) work(first, 0);
}

double total_of(const Parts& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

// The first 26 bits, of which a product is exact.
double head_of(double number) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(number) >> 27U << 27U);
}

// Gives what the rounding of the difference lost.
double subtract(double& total, double term) {
  const double before = total;
  total -= term;
  const double taken = before - total;
  return (before - (total + taken)) + (taken - term);
}

[[gnu::always_inline]] inline Residual residual_of(double b, Row row, const double* x) {
  Parts heads{};
  Parts tails{};
  Parts terms{};
  in_parts(row.size(), [&](std::size_t column, std::size_t part) {
    const double entry = head_of(row[column]);
    const double unknown = head_of(x[column]);
    const double rest = (row[column] - entry) * unknown + row[column] * (x[column] - unknown);
    tails[part] += subtract(heads[part], entry * unknown) - rest;
    terms[part] += std::abs(entry * unknown);
  });
  double tail = total_of(tails);
  for (const double head : heads) tail += subtract(b, -head);
  return {b + tail, total_of(terms)};
}

#ifdef __x86_64__
[[gnu::target("avx2")]] Residual residual_in_avx2(double b, Row row, const double* x) {
  return residual_of(b, row, x);
}
#endif

}  // namespace

double add_magnitudes(Row row, double* __restrict totals) {
  Parts parts{};
  in_parts(row.size(), [&](std::size_t column, std::size_t part) {
    const double magnitude = std::abs(row[column]);
    parts[part] += magnitude;
    totals[column] += magnitude;
  });
  return total_of(parts);
}

void scale(Row row, double factor, const double* factors, double* to) {
  for (std::size_t i = 0; i < row.size(); ++i) to[i] = row[i] * (factor * factors[i]);
}

void narrow(Row row, float* to) {
  std::transform(row.begin(), row.end(), to, [](double one) { return static_cast<float>(one); });
}

Residual residual(double b, Row row, const double* x) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return residual_in_avx2(b, row, x);
#endif
  return residual_of(b, row, x);
}

}  // namespace pararuby::linalg::rows
