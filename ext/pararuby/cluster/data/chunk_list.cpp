#include "ext/pararuby/cluster/data/chunk_list.h"

#include <algorithm>
#include <utility>

namespace pararuby::cluster {

void ChunkList::add(const Chunks& chunks) {
  const std::lock_guard lock(mutex_);
  if (chunks_.size() + chunks.size() > chunks_.capacity()) {
    std::erase_if(chunks_, [](const auto& chunk) { return chunk.expired(); });
    chunks_.reserve(2 * (chunks_.size() + chunks.size()));
  }
  chunks_.insert(chunks_.end(), chunks.begin(), chunks.end());
}

Chunks ChunkList::alive() const {
  Chunks found;
  std::unique_lock lock(mutex_);
  for (const auto& each : chunks_) {
    if (auto chunk = each.lock()) found.push_back(std::move(chunk));
  }
  lock.unlock();
  std::ranges::sort(found, {}, &Chunk::serial);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace pararuby::cluster
