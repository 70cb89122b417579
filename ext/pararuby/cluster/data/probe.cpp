#include "ext/pararuby/cluster/data/probe.h"

#include "ext/pararuby/cluster/data/worker_set.h"

namespace pararuby::cluster {

void Probe::check(const Chunk& chunk, bool even_out_of_reach) {
  for (const Copy& copy : chunk.copies()) {
    const auto worker =
        even_out_of_reach ? copy.holding->worker() : copy.holding->worker_in_reach();
    if (!worker) continue;
    // One that has just failed to answer may only have had a stale connection.
    auto& asked = worker->is_in_reach() ? asked_ : asked_out_of_reach_;
    if (!asked.insert(copy.holding).second) continue;
    try {
      worker->fetch(copy.holding->id(), 0, 0, caller_);
    } catch (const Error& error) {
      if (!is_setback(error)) throw;
      if (error.kind() == ErrorKind::kDataLost) copy.holding->mark_lost();
    }
  }
}

}  // namespace pararuby::cluster
