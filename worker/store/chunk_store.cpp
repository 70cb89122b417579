#include "worker/store/chunk_store.h"

#include <mutex>
#include <string>
#include <utility>

namespace pararuby::store {

ChunkId ChunkStore::add(std::shared_ptr<Chunk> chunk) {
  const std::lock_guard lock(mutex_);
  throw_if_closed();
  chunks_.emplace(++last_id_, std::move(chunk));
  return last_id_;
}

void ChunkStore::throw_if_closed() const {
  if (closed_) throw Error(ErrorKind::kConnection, "the worker has been closed");
}

std::shared_ptr<Chunk> ChunkStore::find(ChunkId chunk) const {
  const std::lock_guard lock(mutex_);
  const auto found = chunks_.find(chunk);
  if (found == chunks_.end()) {
    throw Error(ErrorKind::kDataLost, "the worker does not hold chunk " + std::to_string(chunk));
  }
  return found->second;
}

std::size_t ChunkStore::held_bytes() const {
  std::size_t bytes = 0;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, chunk] : chunks_) bytes += chunk->size();
  return bytes;
}

// These two free the memory after the lock is released, since unmapping it takes a while.

void ChunkStore::remove(ChunkId chunk) noexcept {
  decltype(chunks_)::node_type removed;
  const std::lock_guard lock(mutex_);
  removed = chunks_.extract(chunk);
}

void ChunkStore::close() noexcept {
  decltype(chunks_) removed;
  const std::lock_guard lock(mutex_);
  closed_ = true;
  removed.swap(chunks_);
}

}  // namespace pararuby::store
