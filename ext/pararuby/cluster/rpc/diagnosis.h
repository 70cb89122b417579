#pragma once

#include "ext/pararuby/cluster/rpc/target.h"
#include "support/call_context.h"

namespace pararuby::remote {

// gRPC reports a refused key and a dead host alike. This begins a TLS handshake of our own with the
// target, and throws kAuthentication or kConnection if that shows what is wrong.
void diagnose(const Target& target, const CallContext& caller);

}  // namespace pararuby::remote
