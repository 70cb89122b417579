#pragma once

#include <cstdint>
#include <set>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

struct Unrolled {
  v1::Function function;
  std::set<std::int64_t> bands;  // the immediates of the IN_BANDs that were met
};

// The function where every IN_BAND is true, without the branches that constants then decide, and
// with each short loop written out turn by turn.
Unrolled unroll_interior(const v1::Function& function);

}  // namespace pararuby::ir
