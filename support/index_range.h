#pragma once

#include <cstdint>

namespace pararuby {

// The indices begin...end of an array.
struct IndexRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
};

}  // namespace pararuby
