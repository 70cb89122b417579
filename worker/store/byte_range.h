#pragma once

#include <cstddef>

#include "support/interval_set.h"

namespace pararuby::store {

// The bytes begin...end of a chunk.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

using ByteSet = IntervalSet<Range>;

}  // namespace pararuby::store
