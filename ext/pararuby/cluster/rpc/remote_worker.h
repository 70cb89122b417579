#pragma once

#include <memory>

#include "ext/pararuby/cluster/rpc/module.h"
#include "ext/pararuby/cluster/rpc/target.h"
#include "worker/interface/worker.h"

namespace pararuby::remote {

// A Worker whose every call goes to a daemon. It connects on the first.
std::shared_ptr<Worker> make_remote_worker(Target target);

Inspection inspect_daemon(Target target, const CallContext& caller);

}  // namespace pararuby::remote
