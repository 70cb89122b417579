// Apart from sort_keys.h, so that the sort's loops compile without the protocol's headers.
#pragma once

#include "proto/dtypes.h"
#include "support/sort_keys.h"

namespace pararuby::sort {

inline Kind kind_of(v1::Dtype dtype) {
  if (is_float(traits_of(dtype).type)) return Kind::kFloat;
  return traits_of(dtype).lowest < 0 ? Kind::kSigned : Kind::kUnsigned;
}

}  // namespace pararuby::sort
