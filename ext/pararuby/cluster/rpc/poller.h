#pragma once

namespace pararuby::remote {

// gRPC 1.51 keeps its epoll instance when it shuts down, so a forked child would share that with
// its parent, and each would take events that are meant for the other. This gives the child its
// own, under the same number. Call it in the child, before gRPC starts there.
void unshare_poller() noexcept;

}  // namespace pararuby::remote
