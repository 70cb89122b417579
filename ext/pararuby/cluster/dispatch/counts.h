#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "ext/pararuby/cluster/dispatch/task.h"

namespace pararuby::cluster {

// Adds up the bins of a count's tasks. A few bins come to this process, like a reduction's nodes.
// Many stay on the daemons: each adds up its own tasks' as they end, and those sums are joined in
// pairs. Threads may call `add` at once, for different workers.
class Counts {
 public:
  // The bins of the task for those elements.
  void add(std::shared_ptr<Holding> bins, IndexRange elements, const Job& job);
  // Forgets the sums that their workers have lost, and gives their tasks' elements.
  std::vector<IndexRange> drop_lost(const CallContext& caller);
  // There has been at least one task.
  std::shared_ptr<Holding> total(const Job& job);

 private:
  struct Sum {
    std::shared_ptr<Holding> bins;
    std::vector<IndexRange> tasks;
  };

  std::shared_ptr<Holding> total_on_workers(const Job& job);
  void add_at_home(const Bytes& bins);

  std::mutex mutex_;
  std::vector<Sum> sums_;  // on daemons
  Bytes at_home_;
  bool owns_home_ = false;
};

}  // namespace pararuby::cluster
