#pragma once

#include <cstdint>

#include "kernels/cuda/call.h"
#include "support/index_range.h"

namespace pararuby::cuda {

// IN_BAND with any three parameters, for the indices of one batch. It is exact for a period of up
// to 2^31, and beyond that false for some indices that are in the band.
kernels::Band band_for(IndexRange batch, std::int64_t period, std::int64_t low, std::int64_t high);

}  // namespace pararuby::cuda
