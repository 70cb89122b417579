#pragma once

#include <cstddef>
#include <string>

#include "worker/error.h"
#include "worker/verify/limits.h"

namespace pararuby::plan {

inline constexpr int kDeepestTuple = 32;

// For a tuple that has at least so many levels and scalars.
inline void check_tuple_limits(int levels, std::size_t scalars) {
  if (levels > kDeepestTuple) {
    throw Error(ErrorKind::kArgument,
                "a tuple can be nested at most " + std::to_string(kDeepestTuple) + " deep");
  }
  if (scalars > verify::kMostColumns) {
    throw Error(ErrorKind::kArgument, "a tuple can hold at most " +
                                          std::to_string(verify::kMostColumns) +
                                          " numbers; make them an axis of the array instead");
  }
}

}  // namespace pararuby::plan
