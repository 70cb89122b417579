// Where a pass's data lies.
#pragma once

#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/cluster/dispatch/task.h"
#include "support/split/deals.h"

namespace pararuby::cluster {

using split::Deal;
using split::Deals;
using split::Placement;

// Goes by the newest of its inputs that any member holds.
Placement placement_of(const Pass& pass, IndexRange elements, const Members& members);
// What an element reads that would have to be sent to a worker that lacks it.
double bytes_per_element(const Pass& pass);

}  // namespace pararuby::cluster
