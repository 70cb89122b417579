#include "ext/pararuby/cluster/data/column.h"

#include <algorithm>
#include <utility>

#include "ext/pararuby/cluster/data/local_worker.h"
#include "proto/dtypes.h"

namespace pararuby::cluster {

Column::Column(v1::Dtype dtype, Chunks chunks)
    : dtype_(dtype), element_bytes_(traits_of(dtype).bytes) {
  parts_.reserve(chunks.size());
  for (auto& chunk : chunks) {
    const auto count = static_cast<std::int64_t>(chunk->bytes() / element_bytes_);
    append(std::move(chunk), 0, count);
  }
}

Column::~Column() {
  if (is_ghost_) return;
  for (const Part& part : parts_) part.chunk->end_use();
}

std::shared_ptr<Column> Column::of_slices(v1::Dtype dtype, const std::vector<Slice>& slices) {
  auto column = std::make_shared<Column>(dtype, Chunks{});
  for (const Slice& slice : slices) {
    for (std::int64_t index = slice.begin; index < slice.end;) {
      const Part& part = *slice.column->part_at(index);
      const std::int64_t end = std::min(part.end, slice.end);
      column->append(part.chunk, part.offset + index - part.begin, end - index);
      index = end;
    }
  }
  return column;
}

std::shared_ptr<Column> Column::ghost() const {
  auto column = std::make_shared<Column>(dtype_, Chunks{});
  column->is_ghost_ = true;
  column->parts_ = parts_;
  return column;
}

void Column::append(std::shared_ptr<Chunk> chunk, std::int64_t offset, std::int64_t count) {
  if (count == 0) return;
  has_origin_ = has_origin_ || chunk->has_origin();
  parts_.push_back({std::move(chunk), offset, size(), size() + count});
  parts_.back().chunk->begin_use();
}

const Column::Part* Column::part_at(std::int64_t index) const {
  if (index < 0 || index >= size()) throw Error(ErrorKind::kInternal, "a read leaves its column");
  return std::partition_point(parts_.begin(), parts_.end(),
                              [&](const Part& part) { return part.end <= index; });
}

Column::Segment Column::segment(std::int64_t begin, std::int64_t end,
                                const Worker* preferred) const {
  const Part& part = *part_at(begin);
  const auto byte = [&](std::int64_t index) {
    return (part.offset + index - part.begin) * element_bytes_;
  };
  Copy copy = part.chunk->find(byte(begin), byte(std::min(end, part.end)), preferred);
  const auto count = static_cast<std::int64_t>(copy.size() / element_bytes_);
  return {part.chunk, std::move(copy), begin + count};
}

std::vector<Column::Segment> Column::segments(std::int64_t begin, std::int64_t end,
                                              const Worker* preferred) const {
  std::vector<Segment> all;
  while (begin < end) begin = all.emplace_back(segment(begin, end, preferred)).end;
  return all;
}

const std::byte* Column::at_home() const {
  if (at_home_ != nullptr || parts_.size() != 1) return at_home_;
  const Segment whole = segment(0, size(), home().get());
  const std::shared_ptr<Holding>& holding = whole.copy.holding;
  if (whole.end < size() || !holding || holding->worker() != home() ||
      home()->is_only_on_gpus(holding->id())) {
    return nullptr;
  }
  Bytes bytes = home()->fetch(holding->id(), whole.copy.offset, whole.copy.size(), {});
  const std::lock_guard lock(mutex_);
  home_bytes_ = std::move(bytes);
  return at_home_ = home_bytes_.data.get();
}

std::shared_ptr<Chunk> Column::joined() const {
  const std::size_t bytes = size() * element_bytes_;
  if (parts_.size() == 1 && parts_.front().chunk->bytes() == bytes) return parts_.front().chunk;
  const std::lock_guard lock(mutex_);
  if (!joined_) joined_ = std::make_shared<Chunk>(bytes);
  return joined_;
}

}  // namespace pararuby::cluster
