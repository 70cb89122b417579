// Stores that read a matrix down its columns, as a transposition does. In the order of the indices
// each entry would cost a cache line, so neighbouring rows of the output are made together.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// Hands out a range in patches: a few rows by many columns, each walked in narrow strips.
class PatchQueue {
 public:
  // Whether the kernel reads far enough apart, and the rows are long and many enough.
  static bool suits(const Work& work);

  explicit PatchQueue(const Work& work);

  // Runs patches on this thread until none is left that the job wants, or its turn is over. Pieces
  // begin at whole groups from the task's first index.
  void drain(FunctionRef<void(IndexRange)> run_piece);

 private:
  [[nodiscard]] std::int64_t index_at(std::int64_t row, std::int64_t column) const;

  const Work& work_;
  std::int64_t width_;
  std::int64_t lead_;  // the elements of the first row that come before the range
  std::int64_t rows_;
  std::atomic<std::int64_t> next_ = 0;
};

}  // namespace pararuby::cpu
