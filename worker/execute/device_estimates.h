// What the splitting policy is told of a device: its past speed, and how far the data is from it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/split/splitter.h"
#include "worker/execute/assignment.h"
#include "worker/execute/job.h"

namespace pararuby::execute {

// Names a kernel in a SpeedMemory, together with what else of a task bears on its speed.
std::uint64_t speed_key(std::uint64_t stage_hash, const v1::Task& task);
// The same key, for work whose speed also depends on these.
std::uint64_t with_sizes(std::uint64_t key, std::int64_t first, std::int64_t second);

split::Splitter::Executor estimate_for(const Assignment& assignment, const Job& job,
                                       std::uint64_t key, IndexRange indices);
// The same for a GPU that is this many seconds from having the kernel.
split::Splitter::Executor estimate_for_cold_gpu(double start_seconds, const Job& job,
                                                IndexRange indices);
// For the entries of a product that is updated in the host's memory.
split::Splitter::Executor estimate_for_update(const Assignment& assignment,
                                              const v1::Task::Matrices& sizes,
                                              std::size_t entry_bytes, std::uint64_t key);

}  // namespace pararuby::execute
