// How much of a GPU's memory a job takes, and so in what ranges it goes through.
#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/cuda/memory/card.h"
#include "worker/execute/job.h"

namespace pararuby::cuda {

// Whether the host's GPUs could not hold the task even between them. Its outputs would then be
// evicted anyway, so they had better go home while later ones are computed.
bool overflows(const execute::Job& job, const Card& card);

// `limit` is the memory that the job may use. The first says whether all of a range fits in that,
// the second whether its shortest cut does, and the third is Device::next_cut.
bool fits_at_once(std::size_t limit, const execute::Job& job, IndexRange indices);
bool can_stream(std::size_t limit, const execute::Job& job);
std::int64_t next_cut(const Device& device, std::size_t limit, const execute::Job& job,
                      IndexRange indices);

}  // namespace pararuby::cuda
