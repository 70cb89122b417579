// Which bytes a stretch of a job reads. Its columns here are its inputs and then its windows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "worker/schedule/job.h"

namespace pararuby::schedule {

struct Read {
  const store::Chunk* chunk = nullptr;
  store::Range range;
};

// For keeping sets of elements in store::Ranges.
inline store::Range range_of(Stretch stretch) {
  return {static_cast<std::size_t>(stretch.begin), static_cast<std::size_t>(stretch.end)};
}
inline Stretch stretch_of(store::Range range) {
  return {static_cast<std::int64_t>(range.begin), static_cast<std::int64_t>(range.end)};
}

// The first of the seams of all the windows: see Window::next_seam.
std::int64_t next_seam(const Job& job, Stretch stretch);

int columns_read(const Job& job);

// The stretch is not empty. Only a window's can be none, or several.
std::vector<Read> reads_of(const Job& job, int column, Stretch stretch);

// For all columns, with what several of them read counted once.
std::size_t bytes_read(const Job& job, Stretch stretch);

// Of those and the tables, about how many are only on GPUs.
std::size_t bytes_missing_on_host(const Job& job, Stretch stretch);

// The elements of a stretch that read nothing of a column but what is in one range of one chunk.
// The stretch as a whole reads only that chunk.
Stretch readers_within(const Job& job, int column, Stretch stretch, store::Range range);

// The longest start of a stretch that passes a test, which all shorter starts pass too.
Stretch longest_start(Stretch stretch, const std::function<bool(Stretch)>& passes);

}  // namespace pararuby::schedule
