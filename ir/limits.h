#pragma once

#include <cstdint>

namespace pararuby::ir {

// Limits that keep a request's cost to the worker bounded. They are far above what blocks need.
inline constexpr int kMostInstructions = 100'000;  // in one function
inline constexpr int kMostValues = 400'000;        // in one function, and as many operands
inline constexpr int kDeepestNesting = 500;
inline constexpr std::int64_t kMostScratchEntries = 1 << 17;  // in one function, 8 bytes each
inline constexpr int kMostColumns = 1024;                     // of inputs, tables or results
inline constexpr int kMostParameters = 16'384;
inline constexpr int kMostLanesInRun = 64;  // in one group of a run
// No entry of a window that a task holds or reaches is further from 0, so the distance between any
// two fits an integer even in bytes.
inline constexpr std::int64_t kFarthestEntry = (std::int64_t{1} << 59) - 1;

}  // namespace pararuby::ir
