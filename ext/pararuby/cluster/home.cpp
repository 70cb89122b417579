#include "ext/pararuby/cluster/home.h"

#include "worker/engine.h"

namespace pararuby::cluster {

const std::shared_ptr<Worker>& home() {
  // Never destroyed, since other threads may still be using it as the process exits.
  static const auto* const worker = new std::shared_ptr(Engine::create({})->open_worker());
  return *worker;
}

}  // namespace pararuby::cluster
