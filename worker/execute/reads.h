// Which bytes a range of a job reads. Its columns here are its inputs and then its windows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "worker/execute/job.h"

namespace pararuby::execute {

struct Read {
  const store::Chunk* chunk = nullptr;
  store::Range range;
};

// The first of the seams of all the windows: see Window::next_seam.
std::int64_t next_seam(const Job& job, IndexRange indices);

int columns_read(const Job& job);

// The range is not empty. Only a window's can be none, or several.
std::vector<Read> reads_of(const Job& job, int column, IndexRange indices);

// For all columns, with what several of them read counted once.
std::size_t bytes_read(const Job& job, IndexRange indices);

// Of those and the tables, about how many are only on GPUs.
std::size_t bytes_missing_on_host(const Job& job, IndexRange indices);

// The elements of a range that read nothing of a column but what is in one range of one chunk.
// The range as a whole reads only that chunk.
IndexRange readers_within(const Job& job, int column, IndexRange indices, store::Range range);

// The longest start of a range that passes a test, which all shorter starts pass too.
IndexRange longest_start(IndexRange indices, const std::function<bool(IndexRange)>& passes);

}  // namespace pararuby::execute
