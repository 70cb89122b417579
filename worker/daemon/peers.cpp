#include "worker/daemon/peers.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <string_view>
#include <utility>

namespace pararuby::daemon {
namespace {

constexpr std::size_t kLongestAddress = 300;
// A connection that was closed while it was idle fails sooner than this, and a frozen peer later.
constexpr std::chrono::seconds kPromptFailure{1};

// A host and a port, and nothing that gRPC would take for a path, a query or a list.
bool is_plain(const std::string& address) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-:[]%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const std::size_t colon = address.rfind(':');
  return address.size() <= kLongestAddress && colon != std::string::npos && colon > 0 &&
         colon + 1 < address.size() &&
         address.find_first_not_of("0123456789", colon + 1) == std::string::npos &&
         std::all_of(address.begin(), address.end(), is_allowed);
}

bool is_loopback(const std::string& host) {
  in_addr number{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 &&
          ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool is_on_loopback(const std::string& client) {
  return client.starts_with("ipv4:127.") || client.starts_with("ipv6:[::1]:") ||
         client.starts_with("ipv6:%5B::1%5D:");
}

}  // namespace

bool Peers::may_call(const std::string& address, const std::string& client) const {
  if (!is_plain(address)) return false;
  const std::size_t colon = address.rfind(':');
  if (key_ || (port_ != 0 && address.substr(colon + 1) == std::to_string(port_))) return true;
  return is_on_loopback(client) && is_loopback(address.substr(0, colon));
}

bool Peers::fetch(const v1::GatherRequest::Peer& peer, const v1::GatherRequest::Slice& slice,
                  const Bytes& bytes, const CallContext& caller) {
  v1::FetchRequest request;
  request.set_ticket(peer.ticket());
  request.set_chunk(slice.chunk());
  request.set_offset(slice.offset());
  request.set_size(slice.size());
  for (auto channel = find(peer.address());; channel = nullptr) {
    const bool is_new = channel == nullptr;
    try {
      if (is_new) channel = wire::open_channel(peer.address(), key_, caller.stop);
    } catch (const Error&) {
      caller.throw_if_stopped();
      return false;
    }
    grpc::ClientContext context;
    const std::stop_callback cancel(caller.stop, [&] { context.TryCancel(); });
    const auto start = std::chrono::steady_clock::now();
    const grpc::Status status = wire::fetch(*channel, context, request, bytes);
    caller.throw_if_stopped();

    const std::optional<v1::Failure> failure = wire::failure_of(context);
    const bool has_answered = status.ok() || failure;
    if (is_new || !has_answered) keep(peer.address(), has_answered ? channel : nullptr);
    if (status.ok()) return true;
    const v1::Failure kind = failure.value_or(v1::FAILURE_UNSPECIFIED);
    if (kind == v1::FAILURE_NO_SESSION || kind == v1::FAILURE_CANCELLED) return false;
    if (failure) {
      throw Error(wire::error_kind_for(*failure),
                  "its peer at " + peer.address() + " says: " + status.error_message());
    }
    if (is_new || std::chrono::steady_clock::now() - start > kPromptFailure) return false;
  }
}

std::shared_ptr<grpc::Channel> Peers::find(const std::string& address) {
  const std::lock_guard lock(mutex_);
  const auto* const found = channels_.find(address);
  return found == nullptr ? nullptr : *found;
}

void Peers::keep(const std::string& address, std::shared_ptr<grpc::Channel> channel) {
  const std::lock_guard lock(mutex_);
  channels_.erase(address);
  if (channel) channels_.add(address, std::move(channel));
}

}  // namespace pararuby::daemon
