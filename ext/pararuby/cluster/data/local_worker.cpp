#include "ext/pararuby/cluster/data/local_worker.h"

#include "ext/pararuby/cluster/data/worker_set.h"
#include "worker/interface/engine.h"

namespace pararuby::cluster {

const std::shared_ptr<Worker>& home() {
  // Never destroyed, since other threads may still be using it as the process exits.
  static const auto* const worker = new std::shared_ptr(Engine::create({})->open_worker());
  return *worker;
}

const std::shared_ptr<WorkerSet>& home_worker_set() {
  static const auto* const worker_set = new std::shared_ptr(std::make_shared<WorkerSet>(home()));
  return *worker_set;
}

}  // namespace pararuby::cluster
