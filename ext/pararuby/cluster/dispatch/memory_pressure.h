#pragma once

#include <cstddef>
#include <exception>
#include <unordered_map>

#include "ext/pararuby/cluster/dispatch/partitioner.h"

namespace pararuby::cluster {

// The workers that have run out of memory in one pass. What they leave undone goes by free memory
// and not by speed, and the pass fails only when no worker can take it. It has no lock.
class MemoryPressure {
 public:
  void note(const Member& member, std::exception_ptr error);
  [[nodiscard]] bool any() const { return !counts_.empty(); }

  // Throws the last error if no worker is left to try.
  [[nodiscard]] Partitioner plan(const Pass& pass, IndexRange elements, const Job& job) const;

 private:
  std::unordered_map<const Member*, std::size_t> counts_;
  std::exception_ptr last_;
};

}  // namespace pararuby::cluster
