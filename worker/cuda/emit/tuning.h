// PARARUBY_CUDA_TUNING, which overrides numbers of kernels/cuda/tuning.h for one process:
// "kMostStoreRows=8,kTilesPerWarp=2". Both functions throw kArgument if it is malformed.
#pragma once

#include <string>
#include <string_view>

#include "kernels/cuda/tuning.h"

// The host reads each of those numbers through this, so that it agrees with the kernels.
#define PARARUBY_TUNED(name) ::pararuby::cuda::tuned(#name, ::pararuby::kernels::name)

namespace pararuby::cuda {

inline constexpr std::string_view kTuningHeader = "kernels/cuda/tuning.h";

int tuned(std::string_view name, int otherwise);

// That header's text, with the overrides in it.
std::string tuned_header();

}  // namespace pararuby::cuda
