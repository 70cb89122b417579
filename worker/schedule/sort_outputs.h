#pragma once

#include "worker/schedule/job.h"
#include "worker/thread_team.h"

namespace pararuby::schedule {

// Sorts a stretch of a job's outputs, in the host's memory.
void sort_outputs(const Job& job, Stretch stretch, const ThreadTeam& team, unsigned threads);

}  // namespace pararuby::schedule
