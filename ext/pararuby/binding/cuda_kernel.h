// The native side of CudaKernel.
#pragma once

#include <ruby.h>

namespace pararuby::binding {

void define_cuda_kernel(VALUE native);

}  // namespace pararuby::binding
