#include "worker/cuda/product_tiling.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

namespace pararuby::cuda {
namespace {

using linalg::Product;

constexpr std::int64_t kShortestTileSide = 16;
// With two sides of this length, a tile's bytes still fit 64 bits.
constexpr std::int64_t kLongestTileSide = std::int64_t{1} << 24;
constexpr std::size_t kTileAlignment = 256;

// Guesses for an H100. Only their ratios count, and they change no more than the speed.
constexpr double kOperationsPerSecond = 50e12;
constexpr double kStagedBytesPerSecond = 25e9;
constexpr double kSecondsPerStep = 50e-6;
// A call's last wave of thread blocks is half empty, which wastes about this many entries.
constexpr double kIdleEntries = 1 << 20;

// The whole side and the powers of two below it, longest first.
std::vector<std::int64_t> tile_sides(std::int64_t whole) {
  std::vector<std::int64_t> sides{std::min(whole, kLongestTileSide)};
  while (sides.back() > kShortestTileSide) {
    sides.push_back(static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(sides.back() - 1)));
  }
  return sides;
}

Tiling tiling_of(const Product& product, std::int64_t rows, std::int64_t columns,
                 std::int64_t depth) {
  const auto room = [&](std::int64_t entries, bool is_whole) {
    const std::size_t units = (entries * product.entry_bytes() - 1) / kTileAlignment + 1;
    return Tiling::Room{units * kTileAlignment, is_whole ? 1U : 2U};
  };
  const bool all_rows = rows == product.rows;
  const bool all_columns = columns == product.columns;
  const bool all_depth = depth == product.depth;
  return {rows,
          columns,
          depth,
          room(rows * depth, all_rows && all_depth),
          room(depth * columns, all_depth && all_columns),
          room(rows * columns, all_rows && all_columns)};
}

double estimated_seconds(const Product& product, const Tiling& tiling) {
  const auto real = [](auto number) { return static_cast<double>(number); };
  const auto parts = [&](std::int64_t whole, std::int64_t side) {
    return real((whole - 1) / side + 1);
  };
  const double entries = real(tiling.rows) * real(tiling.columns);
  if (2 * entries * real(tiling.depth) > kMostOperationsInCall) {
    return std::numeric_limits<double>::infinity();
  }
  const double down = parts(product.rows, tiling.rows);
  const double across = parts(product.columns, tiling.columns);
  const double deep = parts(product.depth, tiling.depth);
  const double steps = down * across * deep;

  // A tile stays for as long as consecutive steps use it.
  const double rows = real(product.rows);
  const double columns = real(product.columns);
  const double depth = real(product.depth);
  const double moved = rows * depth * (tiling.a.tiles == 1 ? 1 : across) +
                       depth * columns * (deep == 1 ? 1 : down) + rows * columns;
  const double moving = moved * real(product.entry_bytes()) / kStagedBytesPerSecond;
  const double computing =
      2 * (rows * columns + down * across * kIdleEntries) * depth / kOperationsPerSecond;

  // The slower of the two hides the other, but for the first and the last step.
  const double exposed_moving =
      real(tiling.a.tile_bytes + tiling.b.tile_bytes + tiling.output.tile_bytes) /
      kStagedBytesPerSecond;
  return std::max(moving + computing / steps, computing + exposed_moving) + steps * kSecondsPerStep;
}

}  // namespace

Tiling choose_tiling(const Product& product, std::size_t room) {
  const std::vector<std::int64_t> heights = tile_sides(product.rows);
  const std::vector<std::int64_t> widths = tile_sides(product.columns);
  const std::vector<std::int64_t> depths = tile_sides(product.depth);
  Tiling best = tiling_of(product, heights.back(), widths.back(), depths.back());
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const std::int64_t rows : heights) {
    for (const std::int64_t columns : widths) {
      for (const std::int64_t depth : depths) {
        const Tiling tiling = tiling_of(product, rows, columns, depth);
        if (tiling.bytes() > room) continue;
        const double seconds = estimated_seconds(product, tiling);
        if (seconds >= best_seconds) continue;
        best = tiling;
        best_seconds = seconds;
      }
    }
  }
  return best;
}

}  // namespace pararuby::cuda
