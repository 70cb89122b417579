#pragma once

#include <memory>

#include "worker/interface/worker.h"

namespace pararuby::cluster {

class WorkerSet;

// The embedded worker. It also holds the data that came from Ruby, whichever worker is in force.
const std::shared_ptr<Worker>& home();

// The embedded worker alone.
const std::shared_ptr<WorkerSet>& home_worker_set();

inline bool is_remote(const Worker& worker) { return !worker.address().empty(); }

}  // namespace pararuby::cluster
