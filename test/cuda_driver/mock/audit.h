#pragma once

#include "test/cuda_driver/simulator.h"

namespace simulator {

// If TEST_CUDA_NVRTC names a folder, each source first goes to the real NVRTC, for sm_80 and sm_90,
// and fails if that refuses it. The folder gets NAME.cu, and NAME.sm_90.log and .ptx and so on. The
// log tells each kernel's registers and spills.
std::unique_ptr<cuda::Compiler> audit_if_asked(std::unique_ptr<cuda::Compiler> compiler);

}  // namespace simulator
