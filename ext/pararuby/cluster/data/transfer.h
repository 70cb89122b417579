// Moves bytes to where they are needed. These throw kDataLost if no copy is in reach, and leave it
// to their callers to make the data again.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ext/pararuby/cluster/data/column.h"

namespace pararuby::cluster {

using Segments = std::span<const Column::Segment>;

// The segments' bytes, one after another, in this process's memory.
Bytes download(Segments segments, const Job& job);

// Where a worker has the entries begin...end of a column in one piece, which it is given if need
// be. What comes from one chunk stays there for next time.
Copy place(const Column& column, std::int64_t begin, std::int64_t end,
           const std::shared_ptr<Worker>& worker, const Job& job);

// A holding that is exactly the column, or the chunk. A worker is given it only once.
std::shared_ptr<Holding> place_whole(const Column& column, const std::shared_ptr<Worker>& worker,
                                     const Job& job);
std::shared_ptr<Holding> place_whole(const std::shared_ptr<Chunk>& chunk,
                                     const std::shared_ptr<Worker>& worker, const Job& job);

}  // namespace pararuby::cluster
