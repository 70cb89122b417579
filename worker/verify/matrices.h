// The part of verify_task that is for a Gemm and a Solve.
#pragma once

#include "worker/verify/task.h"

namespace pararuby::verify {

// For a task whose range, chunks and windows have passed the checks that all tasks get.
void verify_matrices(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables);

}  // namespace pararuby::verify
