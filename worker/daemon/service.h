#pragma once

#include <memory>

#include "worker/daemon/data_folder.h"
#include "worker/daemon/peers.h"
#include "worker/daemon/sessions.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {

// The calls of worker.proto, each served by the Worker of its client's session.
std::unique_ptr<grpc::Service> make_service(Sessions& sessions, Peers& peers,
                                            const DataFolder* folder, Log log,
                                            bool allow_raw_kernels);

}  // namespace pararuby::daemon
