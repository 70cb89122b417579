// Cutting ranges of indices at multiples of a grain.
#pragma once

#include <cstdint>

#include "support/interval_set.h"

namespace pararuby::split {

// About `count` indices from the start of a range, ending with it or at a multiple of the grain.
IndexRange head_of(IndexRange indices, double count, std::int64_t grain);
// The same from its end.
IndexRange tail_of(IndexRange indices, double count, std::int64_t grain);

// Moves about `count` of a set's lowest indices to another, and never none unless it is empty.
void move_lowest(IndexSet& from, double count, std::int64_t grain, IndexSet& to);

}  // namespace pararuby::split
