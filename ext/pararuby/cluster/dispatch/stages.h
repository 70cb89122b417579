// The few stages that the cluster runs for ends of its own.
#pragma once

#include <memory>

#include "ext/pararuby/cluster/data/pass.h"

namespace pararuby::cluster {

// Gives the columns as they are.
Pass copying(const Columns& columns);
// Gives their entries at multiples of `step`, which is a power of two.
Pass sampling(const Columns& columns, std::int64_t step);
// Gives the sums of two columns of int64.
Pass adding(const Columns& columns);

}  // namespace pararuby::cluster
