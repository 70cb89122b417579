#pragma once

#include <vector>

#include "pararuby/v1/task.pb.h"
#include "worker/store/chunk.h"

namespace pararuby::execute {

// Throws kInvalidRequest unless the task suits its stage, which has been verified, and the chunks
// that it names.
void verify_task(const v1::Stage& stage, const v1::Task& task, const store::Chunks& inputs,
                 const store::Chunks& tables, const std::vector<store::Chunks>& window_parts = {});

}  // namespace pararuby::execute
