#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ext/pararuby/cluster/data/chunk.h"
#include "support/small.h"

namespace pararuby::cluster {

// One dtype's worth of every element of an array, in any number of chunks.
class Column {
 public:
  // Some consecutive elements of a column.
  struct Slice {
    std::shared_ptr<const Column> column;
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  // The column's elements begin...end are the chunk's from `offset`.
  struct Part {
    std::shared_ptr<Chunk> chunk;
    std::int64_t offset = 0;
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  // Consecutive elements that lie in one place: see Chunk::find.
  struct Segment {
    std::shared_ptr<Chunk> chunk;
    Copy copy;
    std::int64_t end = 0;
  };

  Column(v1::Dtype dtype, Chunks chunks);
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  ~Column();

  // The slices one after another. It shares their chunks, and copies nothing.
  static std::shared_ptr<Column> of_slices(v1::Dtype dtype, const std::vector<Slice>& slices);
  // For a lineage: the same chunks, but it keeps no data alive that can be made again.
  [[nodiscard]] std::shared_ptr<Column> ghost() const;

  [[nodiscard]] v1::Dtype dtype() const { return dtype_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::int64_t size() const { return parts_.empty() ? 0 : parts_.back().end; }
  [[nodiscard]] const SmallVector<Part, 1>& parts() const { return parts_; }
  [[nodiscard]] const Part* part_at(std::int64_t index) const;
  [[nodiscard]] bool has_origin() const { return has_origin_; }

  // The first segment of begin...end, which is not empty.
  [[nodiscard]] Segment segment(std::int64_t begin, std::int64_t end,
                                const Worker* preferred = nullptr) const;
  [[nodiscard]] std::vector<Segment> segments(std::int64_t begin, std::int64_t end,
                                              const Worker* preferred = nullptr) const;
  // Its entries, if they lie in one piece in this process's own memory. Otherwise null.
  [[nodiscard]] const std::byte* at_home() const;
  // The chunk whose copies are the whole column in one piece. It may have none yet.
  [[nodiscard]] std::shared_ptr<Chunk> joined() const;

 private:
  void append(std::shared_ptr<Chunk> chunk, std::int64_t offset, std::int64_t count);

  v1::Dtype dtype_;
  std::size_t element_bytes_;
  SmallVector<Part, 1> parts_;
  bool has_origin_ = false;
  bool is_ghost_ = false;
  mutable ForkSafeMutex mutex_;
  mutable std::shared_ptr<Chunk> joined_;
  mutable Bytes home_bytes_;
  mutable std::atomic<const std::byte*> at_home_ = nullptr;
};

using Columns = SmallVector<std::shared_ptr<Column>, 2>;

}  // namespace pararuby::cluster
