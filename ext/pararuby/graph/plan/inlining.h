#pragma once

#include "ext/pararuby/graph/plan/stage_key.h"

namespace pararuby::graph {

// Writes out a key in full, with each kernel's instructions in place of its name.
v1::Stage inline_kernels(const StageKey& stage_key);

}  // namespace pararuby::graph
