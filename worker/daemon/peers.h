#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "support/call_context.h"
#include "support/lru_cache.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {

// A daemon's connections to the other daemons that its clients name. Any thread may call it.
class Peers {
 public:
  // `port` is the one that this daemon was told to listen on.
  Peers(std::optional<security::Key> key, std::uint16_t port) : key_(std::move(key)), port_(port) {}

  // Whether a client, named as gRPC names it, may have this daemon connect to an address.
  //
  // With a key, the client is trusted, and a host that lacks the key gets no more than the start of
  // a handshake. Without one, anyone can be the client. The daemon then calls only its own port on
  // other hosts, or this host's loopback for a client that can reach that anyway.
  [[nodiscard]] bool may_call(const std::string& address, const std::string& client) const;

  // Fills `bytes` from a peer's chunk. False if no daemon there knows the ticket, or none answers;
  // the cause stays here, so that a client learns nothing about this daemon's network.
  bool fetch(const v1::GatherRequest::Peer& peer, const v1::GatherRequest::Slice& slice,
             const Bytes& bytes, const CallContext& caller);

 private:
  static constexpr std::size_t kMostChannels = 512;

  std::shared_ptr<grpc::Channel> find(const std::string& address);
  void keep(const std::string& address, std::shared_ptr<grpc::Channel> channel);

  std::optional<security::Key> key_;
  std::uint16_t port_;
  std::mutex mutex_;
  // Those that have answered.
  LruCache<std::string, std::shared_ptr<grpc::Channel>> channels_{kMostChannels};
};

}  // namespace pararuby::daemon
