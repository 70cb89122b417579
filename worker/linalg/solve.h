#pragma once

#include "worker/linalg/step_splitter.h"

namespace pararuby::linalg {

// Does a job whose stage is a Solve. A singular matrix is the report's fault, and other failures
// are left in the job.
void solve(execute::Job& job, std::uint64_t stage_hash, const SolveDevices& devices,
           execute::Clock::time_point arrival, v1::TaskResult& report);

}  // namespace pararuby::linalg
