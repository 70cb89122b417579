#include "worker/linalg/host.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace pararuby::linalg {
namespace {

// Costs are in multiplications, of which a core does some tens of billions in a second.
constexpr double kCostOfReading = 16;           // one entry from memory
constexpr double kLeastCostOfThread = 1 << 21;  // less is not worth waking one
constexpr double kGreatestCostOfCall = 0x1p32;  // a cancellation or a fork waits for this much
constexpr double kGreatestCostOfRange = 0x1p27;

// OpenBLAS goes through the depth in steps of 256 or 384, so cuts at multiples of this are free.
constexpr std::int64_t kDepthGrain = 768;
constexpr std::int64_t kTileGrain = 16;
// Each tile packs its own copy of B, which takes about as long as multiplying 20 rows.
constexpr std::int64_t kShortestClosingTile = 96;
constexpr std::int64_t kTriangleRows = 256;

std::int64_t divide_up(std::int64_t count, std::int64_t parts) {
  return (count + parts - 1) / parts;
}

// The length of all but the last of that many even parts.
std::int64_t part_length(std::int64_t count, std::int64_t parts) {
  const std::int64_t length = divide_up(count, parts);
  return length < 4 * kTileGrain ? length : divide_up(length, kTileGrain) * kTileGrain;
}

IndexRange nth_part(std::int64_t count, std::int64_t length, std::int64_t number) {
  return {number * length, std::min((number + 1) * length, count)};
}

// The fewest tiles that give each thread the same, and the squarest, which pack the least.
struct Tiling {
  Tiling(const Product& product, unsigned threads) {
    const double cost =
        cost_of(product.rows, product.columns, std::min(product.depth, kDepthGrain));
    const auto tiles =
        static_cast<std::int64_t>(std::ceil(cost / kGreatestCostOfCall / threads)) * threads;
    height = product.rows;
    width = product.columns;
    for (std::int64_t down = tiles; down > 0; --down) {
      if (tiles % down != 0) continue;
      const std::int64_t rows = part_length(product.rows, down);
      const std::int64_t columns = part_length(product.columns, tiles / down);
      if (cost_of(rows, columns, 1) >= cost_of(height, width, 1)) continue;
      height = rows;
      width = columns;
    }
    across = divide_up(product.columns, width);
    count = divide_up(product.rows, height) * across;
  }

  std::int64_t height;
  std::int64_t width;
  std::int64_t across;
  std::int64_t count;
};

}  // namespace

double cost_of(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  const auto height = static_cast<double>(rows);
  const auto width = static_cast<double>(columns);
  const auto length = static_cast<double>(depth);
  return height * width * length + kCostOfReading * ((height + width) * length + height * width);
}

unsigned Host::threads_for(double cost) const {
  return static_cast<unsigned>(std::clamp<double>(cost / kLeastCostOfThread, 1, threads_));
}

void Host::run(unsigned threads, std::int64_t count,
               const std::function<void(std::int64_t)>& work) const {
  team_.for_each(threads, count, [&](std::int64_t number) {
    if (job_.wants(0)) job_.attempt([&] { work(number); });
  });
  job_.throw_if_cancelled();
}

void Host::for_ranges(std::int64_t count, std::int64_t entries,
                      const std::function<void(IndexRange)>& work) const {
  if (count == 0) return;
  const double cost = static_cast<double>(count) * static_cast<double>(entries) * kCostOfReading;
  const unsigned threads = threads_for(cost);
  const auto rounds = static_cast<std::int64_t>(cost / kGreatestCostOfRange / threads) + 1;
  const std::int64_t length = part_length(count, rounds * threads);
  run(threads, divide_up(count, length),
      [&](std::int64_t number) { work(nth_part(count, length, number)); });
}

void Host::multiply_tile(const Update& tile) const {
  const Product& product = tile.product;
  const auto grains = static_cast<std::int64_t>(
      kGreatestCostOfCall / cost_of(product.rows, product.columns, kDepthGrain));
  const std::int64_t length = std::max<std::int64_t>(grains, 1) * kDepthGrain;
  for (std::int64_t slice = 0; slice * length < product.depth; ++slice) {
    job_.throw_if_cancelled();
    blas::multiply(part_of(tile, {0, product.rows}, {0, product.columns},
                           nth_part(product.depth, length, slice)));
  }
}

void Host::multiply(const Update& update, const TileHook& before, const TileHook& after) const {
  const Product& product = update.product;
  if (product.rows == 0 || product.columns == 0 || product.depth == 0) return;
  const unsigned threads = threads_for(cost_of(product.rows, product.columns, product.depth));
  const Tiling tiling(product, threads);
  run(threads, tiling.count, [&](std::int64_t number) {
    const IndexRange rows = nth_part(product.rows, tiling.height, number / tiling.across);
    const IndexRange columns = nth_part(product.columns, tiling.width, number % tiling.across);
    if (before) before(rows, columns);
    multiply_tile(part_of(update, rows, columns, {0, product.depth}));
    if (after) after(rows, columns);
  });
}

// There is no telling how long the errand takes, so the tiles shrink, and all threads end together.
void Host::multiply_beside(const Update& update, const std::function<void()>& errand) const {
  const Product& product = update.product;
  const unsigned threads = threads_for(cost_of(product.rows, product.columns, product.depth));
  std::vector<IndexRange> tiles;
  for (std::int64_t row = 0; row < product.rows; row = tiles.back().end) {
    const std::int64_t share = part_length(product.rows - row, threads);
    tiles.push_back({row, std::min(row + std::max(share, kShortestClosingTile), product.rows)});
  }
  run(threads, std::ssize(tiles) + 1, [&](std::int64_t number) {
    if (number == 0) return errand();
    alone().multiply(part_of(update, tiles[number - 1], {0, product.columns}, {0, product.depth}));
  });
}

void Host::solve(const Matrix& square, blas::Triangle triangle, const Matrix& b) const {
  const std::int64_t blocks = divide_up(b.rows, kTriangleRows);
  const bool is_lower = triangle == blas::Triangle::kLower;
  for (std::int64_t step = 0; step < blocks; ++step) {
    const IndexRange rows = nth_part(b.rows, kTriangleRows, is_lower ? step : blocks - 1 - step);
    const IndexRange solved = is_lower ? IndexRange{0, rows.begin} : IndexRange{rows.end, b.rows};
    if (!solved.empty()) {
      multiply(subtraction(b.rows_in(rows), square.part(rows, solved), b.rows_in(solved)));
    }
    const auto entries = rows.size() * rows.size() / static_cast<std::int64_t>(kCostOfReading) + 1;
    for_ranges(b.columns, entries, [&](IndexRange columns) {
      blas::solve(square.part(rows, rows), triangle, b.part(rows, columns));
    });
  }
}

void Host::swap_rows(const Matrix& matrix, std::int64_t first, std::span<const int> pivots) const {
  for_ranges(matrix.columns, 2 * std::ssize(pivots), [&](IndexRange columns) {
    blas::swap_rows(matrix.columns_in(columns), first, pivots);
  });
}

}  // namespace pararuby::linalg
