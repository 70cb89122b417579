// The part of verify_task that is for a Gemm and a Solve.
#pragma once

#include "worker/execute/verify_task.h"

namespace pararuby::execute {

// For a task whose range, chunks and windows have passed the checks that all tasks get.
void verify_matrices(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables);

}  // namespace pararuby::execute
