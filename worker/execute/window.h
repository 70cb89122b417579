#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "pararuby/v1/task.pb.h"
#include "support/index_range.h"
#include "worker/store/chunk.h"

namespace pararuby::execute {

// One window of a verified task. A kernel needs what it reaches to be in one piece, so the
// scheduler ends ranges at the seams between parts, and only the few elements at a seam read a
// copy.
class Window {
 public:
  // Consecutive entries, which may be none.
  struct Entries {
    std::shared_ptr<store::Chunk> chunk;  // never null
    std::size_t begin = 0;                // in the chunk, in bytes
    std::size_t end = 0;
    std::int64_t first = 0;  // the number of the entry at `begin`
  };

  Window(const v1::Task::Window& message, v1::Dtype dtype, store::Chunks parts);

  // All that these elements reach, as far as the parts go. There is at least one element.
  [[nodiscard]] Entries entries_for(IndexRange elements, const CallContext& caller) const;
  // Where to end a range that begins as this one does, so that `entries_for` copies little.
  [[nodiscard]] std::int64_t next_seam(IndexRange elements) const;

  // The numbers of the entries that these elements reach, and those entries where they lie.
  [[nodiscard]] IndexRange reach_of(IndexRange elements) const;
  [[nodiscard]] SmallVector<Entries, 1> parts_for(IndexRange elements) const;

 private:
  // The latest, since each thread of a device asks for the same.
  struct Copies {
    std::mutex mutex;
    std::vector<Entries> kept;
  };

  [[nodiscard]] std::size_t part_with(std::int64_t entry) const;
  [[nodiscard]] Entries copy_of(std::span<const Entries> parts, const CallContext& caller) const;

  const v1::Task::Window& message_;
  std::size_t entry_bytes_;
  SmallVector<Entries, 1> parts_;   // none is empty
  std::int64_t end_;                // the number of the entry after the last
  std::unique_ptr<Copies> copies_;  // if there are several parts
};

}  // namespace pararuby::execute
