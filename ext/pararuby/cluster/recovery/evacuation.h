// Before workers leave in good order, what could not be made again without them is moved away.
#pragma once

#include "ext/pararuby/cluster/data/worker_set.h"

namespace pararuby::cluster {

// For all new chunks that may depend on a daemon. If one cannot be made again and its daemon is
// draining already, it is moved at once. Throws kConnection if the job's worker set is closing.
void track(const Chunks& chunks, const Job& job);

// Whether an array, which may be garbage, could be lost with a daemon. It calls none of them.
bool depends_on_daemons();

// Moves what depends on those workers to the job's others, or to this process. False if there is no
// room. What a failure has already taken is left out.
bool evacuate(const Members& leaving, const Job& job);

// Does that for the job's workers that are draining, and then lets them go.
bool dismiss_draining(const Job& job);

}  // namespace pararuby::cluster
