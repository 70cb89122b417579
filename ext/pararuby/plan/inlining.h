#pragma once

#include "ext/pararuby/plan/sketch.h"

namespace pararuby::plan {

// Writes out a sketch in full, with each kernel's instructions in place of its name.
v1::Stage inline_kernels(const StageSketch& sketch);

}  // namespace pararuby::plan
