#pragma once

#include <cstdint>
#include <vector>

#include "ext/pararuby/cluster/data/column.h"

namespace pararuby::cluster {

// Makes one sorted run of the several that a sorting pass has left, which end at `ends`. Ties stay
// in the order of their runs. Each run is cut at the same few values, and one task sorts what all
// runs have between two of those. Only samples come to this process.
Columns exchange(const Columns& runs, const std::vector<std::int64_t>& ends, const Job& job);

}  // namespace pararuby::cluster
