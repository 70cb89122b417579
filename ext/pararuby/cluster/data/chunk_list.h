#pragma once

#include <memory>
#include <vector>

#include "ext/pararuby/cluster/data/chunk.h"

namespace pararuby::cluster {

// A set of chunks that keeps none of them alive. Any thread may call it.
class ChunkList {
 public:
  void add(const Chunks& chunks);
  // The oldest first, so a pass's inputs come before its outputs.
  [[nodiscard]] Chunks alive() const;

 private:
  mutable ForkSafeMutex mutex_;
  std::vector<std::weak_ptr<Chunk>> chunks_;
};

}  // namespace pararuby::cluster
