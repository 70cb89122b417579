#pragma once

// What both ends of worker.proto must agree on, beyond its messages.

#include <grpcpp/grpcpp.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>

#include "pararuby/v1/worker.grpc.pb.h"
#include "support/error.h"
#include "support/memory/bytes.h"
#include "worker/rpc/key.h"

namespace pararuby::wire {

inline constexpr std::size_t kTokenSize = 16;
inline constexpr std::size_t kPieceSize = std::size_t{1} << 20;
inline constexpr int kLargestMessage = 16 << 20;

// For both ends. Pings notice a frozen peer in 7 s, and a busy one still answers them.
inline constexpr std::array<std::pair<const char*, int>, 7> kChannelSettings{{
    {GRPC_ARG_KEEPALIVE_TIME_MS, 2000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000},
    {"grpc.http2.ping_timeout_ms", 5000},  // newer gRPC waits for this one instead
    {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kLargestMessage},
    {GRPC_ARG_MAX_METADATA_SIZE, 128 << 10},  // an error's message travels as metadata
}};

// HOST:PORT, with brackets around IPv6.
std::string join_address(const std::string& host, std::uint16_t port);

// To a daemon at HOST:PORT. With no key it is plaintext. Throws kConnection, with the cause, if the
// host cannot be looked up before `stop`.
std::shared_ptr<grpc::Channel> open_channel(const std::string& address,
                                            const std::optional<security::Key>& key,
                                            const std::stop_token& stop);

// Why a worker and a client of these versions of ParaRuby cannot work together; empty if they can.
std::string version_mismatch(const std::string& worker, const std::string& client);

// For a token or a ticket.
std::string random_secret();

v1::Failure failure_for(ErrorKind kind);
ErrorKind error_kind_for(v1::Failure failure);

// Ends a call on the worker.
grpc::Status fail(grpc::ServerContext& context, v1::Failure failure, const std::string& message);
// Why the worker failed a finished call; nothing if it was the transport that did.
std::optional<v1::Failure> failure_of(const grpc::ClientContext& context);

// The worker tells the client that it is shutting down, whatever the call and its outcome.
void announce_drain(grpc::ServerContext& context);
bool announces_drain(const grpc::ClientContext& context);

// Store and Fetch handle their messages as buffers. Generated code would copy the data through a
// string at each end; this way the sender copies nothing and the receiver copies once.
grpc::ByteBuffer encode(const google::protobuf::MessageLite& message);
bool decode(grpc::ByteBuffer& buffer, google::protobuf::MessageLite& message);

// Returns false if the stream broke.
template <class Stream>
bool write_pieces(Stream& stream, const Bytes& bytes);

enum class Received { kAll, kTooLittle, kMalformed };

// Fills `bytes`. It reads to the stream's end, unless a piece is malformed or does not fit.
template <class Stream>
Received read_pieces(Stream& stream, const Bytes& bytes);

using ClientStream = grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
using ServerStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// What the generated stub does to start a stream, but with buffers for messages.
std::unique_ptr<ClientStream> start_stream(grpc::Channel& channel, grpc::ClientContext& context,
                                           const char* method);
// The whole of a call of Fetch, which fills `bytes`.
grpc::Status fetch(grpc::Channel& channel, grpc::ClientContext& context,
                   const v1::FetchRequest& request, const Bytes& bytes);

}  // namespace pararuby::wire
