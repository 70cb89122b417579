#include "worker/linalg/lu.h"

#include <algorithm>

namespace pararuby::linalg {
namespace {

constexpr std::int64_t kPanelGrain = 32;
// One thread factors a panel of up to this width, in one call.
constexpr std::int64_t kWidestNarrowPanel = 256;
constexpr std::int64_t kWidestPanel = 1024;
constexpr std::int64_t kInnerPanel = 128;  // of a wider one

std::int64_t panel_within(std::int64_t width, std::int64_t widest) {
  return std::clamp(width / kPanelGrain * kPanelGrain, kPanelGrain, widest);
}

std::optional<std::int64_t> factor_panel(const Host& host, const Matrix& panel,
                                         std::span<int> pivots) {
  if (panel.columns <= kWidestNarrowPanel) return blas::factor(panel, pivots);
  return factor(host, panel, pivots, kInnerPanel, [&](const Step& step) { take_step(host, step); });
}

}  // namespace

std::int64_t narrow_panel(std::int64_t order) {
  return panel_within(order / 16, kWidestNarrowPanel);
}

std::int64_t wide_panel(std::int64_t order) { return panel_within(order / 8, kWidestPanel); }

void take_step(const Host& host, const Step& step) {
  const Product& product = step.trailing.product;
  if (product.columns > 0 && product.depth <= kWidestNarrowPanel) {
    return host.multiply_beside(step.trailing, [&] { step.look_ahead(host.alone()); });
  }
  step.look_ahead(host);
  host.multiply(step.trailing);
}

std::optional<std::int64_t> factor(const Host& host, const Matrix& matrix, std::span<int> pivots,
                                   std::int64_t panel_width,
                                   const std::function<void(const Step&)>& take) {
  const auto panel_from = [&](std::int64_t column) {
    return IndexRange{column, std::min(column + panel_width, matrix.columns)};
  };
  std::optional<std::int64_t> zero_pivot;
  const auto factor_at = [&](const Host& threads, IndexRange panel) {
    const std::span<int> own = pivots.subspan(panel.begin, panel.size());
    zero_pivot = factor_panel(threads, matrix.part({panel.begin, matrix.rows}, panel), own);
    if (zero_pivot) *zero_pivot += panel.begin;
    for (int& pivot : own) pivot += static_cast<int>(panel.begin);
  };

  factor_at(host, panel_from(0));
  for (IndexRange panel = panel_from(0); !zero_pivot; panel = panel_from(panel.end)) {
    const std::span<const int> own = pivots.subspan(panel.begin, panel.size());
    const IndexRange right{panel.end, matrix.columns};
    host.swap_rows(matrix.columns_in({0, panel.begin}), panel.begin, own);
    if (right.empty()) break;
    host.swap_rows(matrix.columns_in(right), panel.begin, own);
    host.solve(matrix.part(panel, panel), blas::Triangle::kLower, matrix.part(panel, right));

    const IndexRange below{panel.end, matrix.rows};
    const auto update_of = [&](IndexRange columns) {
      return subtraction(matrix.part(below, columns), matrix.part(below, panel),
                         matrix.part(panel, columns));
    };
    const IndexRange next = panel_from(panel.end);
    take({update_of({next.end, matrix.columns}), [&](const Host& threads) {
            threads.multiply(update_of(next));
            factor_at(threads, next);
          }});
  }
  return zero_pivot;
}

void substitute(const Host& host, const Matrix& factors, std::span<const int> pivots,
                const Matrix& b) {
  host.swap_rows(b, 0, pivots);
  host.solve(factors, blas::Triangle::kLower, b);
  host.solve(factors, blas::Triangle::kUpper, b);
}

}  // namespace pararuby::linalg
