#pragma once

#include <memory>
#include <unordered_set>

#include "ext/pararuby/cluster/data/chunk.h"

namespace pararuby::cluster {

// Asks workers whether they still have their copies of chunks, and marks those that are gone. It
// asks about each holding only once, and once more if its worker is then out of reach.
class Probe {
 public:
  explicit Probe(const CallContext& caller) : caller_(caller) {}

  void check(const Chunk& chunk, bool even_out_of_reach = false);

 private:
  const CallContext& caller_;
  std::unordered_set<std::shared_ptr<Holding>> asked_;
  std::unordered_set<std::shared_ptr<Holding>> asked_out_of_reach_;
};

}  // namespace pararuby::cluster
