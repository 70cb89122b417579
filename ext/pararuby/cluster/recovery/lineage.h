// How to make a chunk again if its worker or its GPU loses it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_set>
#include <vector>

#include "ext/pararuby/cluster/dispatch/task_results.h"

namespace pararuby::cluster {

// A pass that has been run. Its inputs have lineages in turn, back to the anchors: chunks that are
// in this process, have an origin, or are checkpoints. It keeps no data alive but the anchors'.
struct Lineage {
  struct Task {
    IndexRange elements;
    std::int64_t count = 0;  // of entries in each chunk
    Nodes earlier_nodes;
    std::vector<std::weak_ptr<Chunk>> chunks;  // one for each of `columns_of`
  };

  Lineage(const Pass& original, std::vector<Task> its_tasks, double its_seconds);
  Lineage(const Lineage&) = delete;
  Lineage& operator=(const Lineage&) = delete;
  ~Lineage();

  // The same pass, which uses its inputs for as long as it lasts.
  [[nodiscard]] Pass revived() const;
  // The size of the anchors that only lineages keep alive. It walks the whole history.
  [[nodiscard]] double count_pinned_bytes() const;
  [[nodiscard]] bool reads_any(const std::unordered_set<const Chunk*>& chunks) const;

  Pass pass;  // with ghosts for columns
  std::vector<Task> tasks;
  std::uint64_t serial;  // higher than those of its inputs
  // Of the longest chain of passes back to an anchor.
  std::size_t depth = 1;
  double seconds;
  // Whether it, or a pass before it, reads a file of this process's, which may change, or could
  // give other last digits on other workers.
  bool may_vary = false;
  double own_anchor_bytes = 0;  // among its own inputs
  double pinned_bytes = 0;      // a quick estimate, which may count an anchor many times
};

}  // namespace pararuby::cluster
