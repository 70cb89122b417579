// The loops of a solve that go over every entry of its matrix, a row at a time.
#pragma once

#include <span>

namespace pararuby::linalg::rows {

using Row = std::span<const double>;

// Adds each entry's magnitude to the total of its column, and gives the total of the row.
double add_magnitudes(Row row, double* totals);

// Multiplies each entry by `factor` and by its own factor.
void scale(Row row, double factor, const double* factors, double* to);

void narrow(Row row, float* to);

struct Residual {
  double value;  // b - row * x, to about 26 bits more than a float64 sum has
  double terms;  // |row| * |x|
};

Residual residual(double b, Row row, const double* x);

}  // namespace pararuby::linalg::rows
