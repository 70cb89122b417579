// Task.sort in the host's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/stage.h"
#include "support/memory/bytes.h"
#include "worker/sort/sort_threads.h"

namespace pararuby::sort {

// A thread that may not wait sorts this many in under 0.1 ms.
inline constexpr std::int64_t kLongestQuickSort = 4096;

// Sorts `count` entries of the columns in place, with at most one more copy of them. If they are a
// few sorted runs, it only merges those. After an exception they are spoiled.
void sort_columns(const Dtypes& dtypes, std::span<std::byte* const> columns, std::int64_t count,
                  const SortThreads& sort_threads);

// Joins the sorted runs that several devices have left in the columns, in place.
void merge_runs(const Dtypes& dtypes, std::span<const Bytes> columns, unsigned threads,
                const CallContext& caller);

}  // namespace pararuby::sort
