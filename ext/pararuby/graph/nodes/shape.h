#pragma once

#include <cstdint>
#include <string>

#include "support/small.h"

namespace pararuby::graph {

using Shape = SmallVector<std::int64_t>;

// A vector whose length depends on data has this in place of it. Its Extent will have the length.
constexpr std::int64_t kSymbolicLength = -1;
inline bool is_symbolic(const Shape& shape) {
  return shape.size() == 1 && shape.front() == kSymbolicLength;
}

inline constexpr std::size_t kMostDimensions = 32;
// Positions below this spare a device some checks: see Stage.short_indices.
inline constexpr std::int64_t kShortLimit = std::int64_t{1} << 31;

// The number of elements. Throws kShape if a length is negative or 64 bits cannot index them.
std::int64_t size_of(const Shape& shape);

// The index along each axis of the element at a row-major position.
Shape coordinates_of(std::int64_t position, const Shape& shape);

// As Ruby would inspect it.
std::string to_string(const Shape& shape);

}  // namespace pararuby::graph
