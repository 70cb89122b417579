#pragma once

#include <vector>

#include "pararuby/v1/task.pb.h"
#include "support/error.h"
#include "support/text.h"
#include "worker/store/chunk.h"

namespace pararuby::execute {

// Refuses a task unless the condition holds. The reason is joined as by `text`.
template <class... Pieces>
void insist(bool holds, const Pieces&... reason) {
  if (!holds) throw Error(ErrorKind::kInvalidRequest, text("invalid task: ", reason...));
}

// Throws kInvalidRequest unless the task suits its stage, which has been verified, and the chunks
// that it names.
void verify_task(const v1::Stage& stage, const v1::Task& task, const store::Chunks& inputs,
                 const store::Chunks& tables, std::span<const store::Chunks> window_parts = {});

// Its part for a Gemm and a Solve, after the checks that all tasks get.
void verify_matrices(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables);

}  // namespace pararuby::execute
