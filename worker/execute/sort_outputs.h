#pragma once

#include "support/thread_team.h"
#include "worker/execute/job.h"

namespace pararuby::execute {

// Sorts a range of a job's outputs, in the host's memory.
void sort_outputs(const Job& job, IndexRange indices, const ThreadTeam& team, unsigned threads);

}  // namespace pararuby::execute
