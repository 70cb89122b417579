#pragma once

#include <memory>
#include <optional>

#include "worker/cuda/nvidia/nvidia.h"

namespace simulator {

// NVIDIA's own libraries, if TEST_CUDA_TOOLKIT names a folder that has them in lib/.
std::optional<pararuby::cuda::nvidia::Toolkit> real_toolkit();

// If TEST_CUDA_NVRTC names a folder, each source first goes through that toolkit's NVRTC, for the
// oldest card that it supports and for an H100. The sources, CUBINs and logs stay in the folder.
std::unique_ptr<pararuby::cuda::Compiler> audit_if_asked(
    std::unique_ptr<pararuby::cuda::Compiler> compiler);

}  // namespace simulator
