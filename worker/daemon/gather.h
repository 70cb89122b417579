#pragma once

#include <cstdint>
#include <string>

#include "worker/daemon/peers.h"
#include "worker/daemon/session.h"

namespace pararuby::daemon {

struct Gathered {
  Bytes bytes;
  std::uint32_t unreached_peer = 0;  // as in GatherReply
};

// The bytes of a request's slices. `client` is as for Peers::may_call.
Gathered gather(const v1::GatherRequest& request, const Session& session, Peers& peers,
                const std::string& client, const CallContext& caller);

}  // namespace pararuby::daemon
