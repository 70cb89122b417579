#pragma once

#include <cstdint>
#include <optional>

namespace pararuby::graph {

// Where the elements of one array read in another: element i stays within the positions from
// low + i / period * step up to high + i / period * step.
struct Reach {
  std::int64_t period = 1;
  std::int64_t step = 1;
  std::int64_t low = 0;
  std::int64_t high = 1;

  // Whether the positions for an array of this size are within what a window can name.
  [[nodiscard]] bool fits_window(std::int64_t size) const;
};

// The reach in a third array, where `inner` is that of the second. Nothing if it is out of bounds.
std::optional<Reach> compose(const Reach& outer, const Reach& inner);

}  // namespace pararuby::graph
