#pragma once

#include <cstddef>
#include <string>

#include "ir/limits.h"
#include "support/error.h"

namespace pararuby::graph {

inline constexpr int kDeepestTuple = 32;

// For a tuple that has at least so many levels and scalars.
inline void check_tuple_limits(int levels, std::size_t scalars) {
  if (levels > kDeepestTuple) {
    throw Error(ErrorKind::kArgument,
                "a tuple can be nested at most " + std::to_string(kDeepestTuple) + " deep");
  }
  if (scalars > ir::kMostColumns) {
    throw Error(ErrorKind::kArgument, "a tuple can hold at most " +
                                          std::to_string(ir::kMostColumns) +
                                          " numbers; make them an axis of the array instead");
  }
}

}  // namespace pararuby::graph
