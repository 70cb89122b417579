// The tiles of products that no test could run.

#include <gtest/gtest.h>

#include "worker/cuda/product_tiling.h"

namespace pararuby::cuda {
namespace {

constexpr std::size_t kCardBytes = std::size_t{70} << 30;

linalg::Product product_of(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  return {.rows = rows, .columns = columns, .depth = depth};
}

TEST(Tiling, FitsItsRoomAndKeepsCallsShortAtAnySize) {
  const std::int64_t sides[] = {1, 1000, 70'001, (std::int64_t{1} << 31) - 1};
  for (const std::size_t room : {std::size_t{12'288}, std::size_t{1} << 24, kCardBytes}) {
    for (const std::int64_t rows : {std::int64_t{1}, sides[2], std::int64_t{1} << 40}) {
      for (const std::int64_t columns : sides) {
        for (const std::int64_t depth : sides) {
          const Tiling tiling = choose_tiling(product_of(rows, columns, depth), room);
          EXPECT_LE(tiling.bytes(), room);
          EXPECT_GE(tiling.a.tile_bytes, tiling.rows * tiling.depth * sizeof(double));
          EXPECT_GE(tiling.b.tile_bytes, tiling.depth * tiling.columns * sizeof(double));
          EXPECT_GE(tiling.output.tile_bytes, tiling.rows * tiling.columns * sizeof(double));
          EXPECT_LE(2 * tiling.rows * tiling.columns * tiling.depth, kMostOperationsInCall);
        }
      }
    }
  }
}

// Each entry of a factor that goes up must serve thousands of operations, or the bus sets the pace.
TEST(Tiling, GivesAProductBeyondTheCardLargeTilesOfTheOutput) {
  const Tiling tiling = choose_tiling(product_of(200'000, 200'000, 200'000), kCardBytes);
  EXPECT_GE(std::min(tiling.rows, tiling.columns), 16'384);
}

TEST(Tiling, CutsAnUpdateThatWouldFitSoThatItsTransfersOverlap) {
  const Tiling tiling = choose_tiling(product_of(20'000, 20'000, 1024), kCardBytes);
  EXPECT_EQ(tiling.depth, 1024);
  EXPECT_EQ(tiling.output.tiles, 2);
  EXPECT_LE(tiling.rows * tiling.columns, 20'000 * 20'000 / 4);
}

}  // namespace
}  // namespace pararuby::cuda
