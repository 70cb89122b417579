#pragma once

#include <atomic>
#include <unordered_map>

#include "support/fork_safe_mutex.h"
#include "worker/interface/worker.h"
#include "worker/store/chunk.h"

namespace pararuby::store {

// One client's chunks. Any thread may call it.
class ChunkStore {
 public:
  // Throws kConnection once closed.
  ChunkId add(std::shared_ptr<Chunk> chunk);
  void throw_if_closed() const;

  // Throws kDataLost for a chunk that is not here.
  [[nodiscard]] std::shared_ptr<Chunk> find(ChunkId chunk) const;
  [[nodiscard]] std::size_t held_bytes() const;

  void remove(ChunkId chunk) noexcept;
  void close() noexcept;

 private:
  mutable ForkSafeMutex mutex_;
  std::unordered_map<ChunkId, std::shared_ptr<Chunk>> chunks_;
  ChunkId last_id_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace pararuby::store
