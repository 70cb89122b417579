#include "ext/pararuby/cluster/column.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ext/pararuby/cluster/recorder.h"
#include "proto/dtypes.h"

namespace pararuby::cluster {
namespace {

constexpr std::size_t kLongCopyBytes = std::size_t{1} << 20;

}  // namespace

Column::Column(v1::Dtype dtype, std::vector<std::shared_ptr<Chunk>> chunks)
    : dtype_(dtype), element_bytes_(traits_of(dtype).bytes), chunks_(std::move(chunks)) {
  for (const auto& chunk : chunks_) {
    ends_.push_back(size() + static_cast<std::int64_t>(chunk->bytes() / element_bytes_));
  }
}

Column::Position Column::locate(std::int64_t index) const {
  const auto end = std::upper_bound(ends_.begin(), ends_.end(), index);
  const std::int64_t begin = end == ends_.begin() ? 0 : *(end - 1);
  Chunk* chunk = chunks_.at(end - ends_.begin()).get();
  return {chunk, index - begin, *end - index};
}

Bytes Column::read(std::int64_t begin, std::int64_t end, const Job& job) const {
  const auto bytes = [&](std::int64_t count) { return count * element_bytes_; };
  if (const Position first = locate(begin); first.remaining >= end - begin) {
    return first.chunk->read(bytes(first.offset), bytes(end - begin), job);
  }
  if (bytes(end - begin) > kLongCopyBytes) job.caller.before_waiting();
  Bytes all = allocate_bytes(bytes(end - begin));
  for (std::int64_t index = begin; index < end;) {
    const Position at = locate(index);
    const std::int64_t count = std::min(at.remaining, end - index);
    const Bytes part = at.chunk->read(bytes(at.offset), bytes(count), job);
    std::memcpy(all.data.get() + bytes(index - begin), part.data.get(), part.size);
    index += count;
  }
  return all;
}

std::shared_ptr<Chunk> Column::whole(const Job& job) {
  if (chunks_.size() == 1) return chunks_.front();
  if (auto chunk = joined()) return chunk;

  const std::shared_ptr<Worker>& worker = job.context.worker;
  std::vector<ChunkId> ids;
  ids.reserve(chunks_.size());
  for (const auto& chunk : chunks_) ids.push_back(chunk->on(worker, job));
  const auto join = [&](const Caller& caller) { return worker->join(ids, caller); };
  auto chunk = ids.empty()
                   ? Chunk::at_home(allocate_bytes(0), job.caller)
                   : std::make_shared<Chunk>(worker, recording_gpu_copies(*worker, job, join),
                                             size() * element_bytes_);
  set_joined(chunk);
  return chunk;
}

void Column::copy_to(const std::shared_ptr<Worker>& worker, const Job& job) const {
  for (const auto& chunk : chunks_) chunk->on(worker, job);
}

bool Column::is_local() const {
  return std::all_of(chunks_.begin(), chunks_.end(),
                     [](const auto& chunk) { return chunk->is_local(); });
}

bool Column::survives(const Job& job) {
  if (const auto chunk = joined(); chunk && !chunk->survives(job)) set_joined(nullptr);
  return std::all_of(chunks_.begin(), chunks_.end(),
                     [&](const auto& chunk) { return chunk->survives(job); });
}

std::shared_ptr<Chunk> Column::joined() const {
  const std::lock_guard lock(mutex_);
  return joined_;
}

void Column::set_joined(std::shared_ptr<Chunk> chunk) {
  const std::lock_guard lock(mutex_);
  joined_.swap(chunk);
}

}  // namespace pararuby::cluster
