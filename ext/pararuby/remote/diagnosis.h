#pragma once

#include "ext/pararuby/remote/target.h"
#include "worker/caller.h"

namespace pararuby::remote {

// gRPC reports a refused key and a dead host alike. This begins a TLS handshake of our own with the
// target, and throws kAuthentication or kConnection if that shows what is wrong.
void diagnose(const Target& target, const Caller& caller);

}  // namespace pararuby::remote
