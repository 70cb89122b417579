#include "worker/rpc/wire.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/io/coded_stream.h>
#include <openssl/rand.h>

#include <algorithm>

#include "worker/rpc/resolver.h"

namespace pararuby::wire {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr const char* kFailureTrailer = "pararuby-failure";
constexpr const char* kDrainTrailer = "pararuby-draining";
constexpr std::size_t kLongestErrorMessage =
    32768;  // fits the metadata even if all of it is escaped
constexpr int kConnectMilliseconds = 5000;
constexpr std::uint8_t kDataTag = 0x0A;  // field 1, with a length

// Debian's Abseil is a debug build, in which each of gRPC's locks updates one graph of them all.
[[gnu::constructor]] void skip_deadlock_detection() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

struct FailureRow {
  ErrorKind kind;
  v1::Failure failure;
  grpc::StatusCode code;  // for tools that know only gRPC
};

// A kind is sent as the first row that has it.
constexpr std::array<FailureRow, 12> kFailures{{
    {ErrorKind::kArgument, v1::FAILURE_ARGUMENT, grpc::INVALID_ARGUMENT},
    {ErrorKind::kShape, v1::FAILURE_SHAPE, grpc::INVALID_ARGUMENT},
    {ErrorKind::kFormat, v1::FAILURE_FORMAT, grpc::INVALID_ARGUMENT},
    {ErrorKind::kInvalidRequest, v1::FAILURE_INVALID_REQUEST, grpc::INVALID_ARGUMENT},
    {ErrorKind::kCancelled, v1::FAILURE_CANCELLED, grpc::CANCELLED},
    {ErrorKind::kDevice, v1::FAILURE_DEVICE, grpc::FAILED_PRECONDITION},
    {ErrorKind::kOutOfMemory, v1::FAILURE_OUT_OF_MEMORY, grpc::RESOURCE_EXHAUSTED},
    {ErrorKind::kConnection, v1::FAILURE_CONNECTION, grpc::UNAVAILABLE},
    {ErrorKind::kAuthentication, v1::FAILURE_AUTHENTICATION, grpc::PERMISSION_DENIED},
    {ErrorKind::kDataLost, v1::FAILURE_DATA_LOST, grpc::NOT_FOUND},
    {ErrorKind::kDataLost, v1::FAILURE_NO_SESSION, grpc::ABORTED},
    {ErrorKind::kInternal, v1::FAILURE_INTERNAL, grpc::INTERNAL},
}};

const FailureRow& row_for(v1::Failure failure) {
  for (const FailureRow& row : kFailures) {
    if (row.failure == failure) return row;
  }
  return kFailures.back();
}

// The buffer shares the piece's memory until gRPC has sent it.
grpc::ByteBuffer encode_piece(const Bytes& piece) {
  std::array<std::uint8_t, 6> prefix{kDataTag};
  const std::uint8_t* end =
      CodedOutputStream::WriteVarint32ToArray(static_cast<std::uint32_t>(piece.size), &prefix[1]);
  const std::array slices{
      grpc::Slice(prefix.data(), static_cast<std::size_t>(end - prefix.data())),
      grpc::Slice(
          piece.data.get(), piece.size, [](void* owner) { delete static_cast<Bytes*>(owner); },
          new Bytes(piece))};
  return {slices.data(), slices.size()};
}

// Fills the front of `room`, and leaves it naming the rest.
bool decode_piece(grpc::ByteBuffer& buffer, std::span<std::byte>& room) {
  if (buffer.Length() == 0) return true;
  grpc::ProtoBufferReader reader(&buffer);
  CodedInputStream input(&reader);
  std::uint32_t size = 0;
  if (input.ReadTag() != kDataTag || !input.ReadVarint32(&size)) return false;
  if (size > std::min(room.size(), kPieceSize)) return false;
  if (size > 0 && !input.ReadRaw(room.data(), static_cast<int>(size))) return false;
  room = room.subspan(size);
  return static_cast<std::size_t>(input.CurrentPosition()) == buffer.Length();
}

}  // namespace

std::string join_address(const std::string& host, std::uint16_t port) {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& address,
                                            const std::optional<security::Key>& key,
                                            const std::stop_token& stop) {
  const std::string target = resolve(address, stop);
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_MAX_SEND_MESSAGE_LENGTH, kLargestMessage);
  // Despite its name, this is also how long an attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectMilliseconds);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Otherwise a new channel would share the failed one's wait before reconnecting.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);

  auto credentials = grpc::InsecureChannelCredentials();
  if (key) {
    credentials = grpc::SslCredentials({key->certificate, key->private_key, key->certificate});
    arguments.SetSslTargetNameOverride(security::kCertificateName);
  }
  return grpc::CreateCustomChannel(target, credentials, arguments);
}

std::string version_mismatch(const std::string& worker, const std::string& client) {
  if (worker == client) return "";
  return "it runs ParaRuby " + worker + " and the client runs " +
         (client.empty() ? "an older version" : client) +
         "; install the same version on both hosts, and restart the worker";
}

std::string random_secret() {
  std::string token(kTokenSize, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(token.data()), kTokenSize) != 1) {
    throw Error(ErrorKind::kInternal, "OpenSSL has no random numbers for a session token");
  }
  return token;
}

v1::Failure failure_for(ErrorKind kind) {
  for (const FailureRow& row : kFailures) {
    if (row.kind == kind) return row.failure;
  }
  return v1::FAILURE_INTERNAL;
}

ErrorKind error_kind_for(v1::Failure failure) { return row_for(failure).kind; }

grpc::Status fail(grpc::ServerContext& context, v1::Failure failure, const std::string& message) {
  context.AddTrailingMetadata(kFailureTrailer, v1::Failure_Name(failure));
  return {row_for(failure).code, message.substr(0, kLongestErrorMessage)};
}

std::optional<v1::Failure> failure_of(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(kFailureTrailer);
  if (found == trailers.end()) return std::nullopt;
  v1::Failure failure = v1::FAILURE_INTERNAL;
  const std::string name(found->second.data(), found->second.size());
  return v1::Failure_Parse(name, &failure) ? failure : v1::FAILURE_INTERNAL;
}

void announce_drain(grpc::ServerContext& context) {
  context.AddTrailingMetadata(kDrainTrailer, "1");
}

bool announces_drain(const grpc::ClientContext& context) {
  return context.GetServerTrailingMetadata().contains(kDrainTrailer);
}

grpc::ByteBuffer encode(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

bool decode(grpc::ByteBuffer& buffer, google::protobuf::MessageLite& message) {
  grpc::ProtoBufferReader reader(&buffer);
  return reader.status().ok() && message.ParseFromZeroCopyStream(&reader);
}

template <class Stream>
bool write_pieces(Stream& stream, const Bytes& bytes) {
  for (std::size_t offset = 0; offset < bytes.size; offset += kPieceSize) {
    const Bytes piece = bytes.slice(offset, std::min(kPieceSize, bytes.size - offset));
    if (!stream.Write(encode_piece(piece))) return false;
  }
  return true;
}

template <class Stream>
Received read_pieces(Stream& stream, const Bytes& bytes) {
  std::span<std::byte> room = bytes.span();
  for (grpc::ByteBuffer buffer; stream.Read(&buffer); buffer.Clear()) {
    if (!decode_piece(buffer, room)) return Received::kMalformed;
  }
  return room.empty() ? Received::kAll : Received::kTooLittle;
}

template bool write_pieces(ClientStream&, const Bytes&);
template bool write_pieces(ServerStream&, const Bytes&);
template Received read_pieces(ClientStream&, const Bytes&);
template Received read_pieces(ServerStream&, const Bytes&);

std::unique_ptr<ClientStream> start_stream(grpc::Channel& channel, grpc::ClientContext& context,
                                           const char* method) {
  using grpc::internal::RpcMethod;
  using Factory = grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>;
  context.set_initial_metadata_corked(true);
  return std::unique_ptr<ClientStream>(
      Factory::Create(&channel, RpcMethod(method, RpcMethod::BIDI_STREAMING), &context));
}

grpc::Status fetch(grpc::Channel& channel, grpc::ClientContext& context,
                   const v1::FetchRequest& request, const Bytes& bytes) {
  const auto stream = start_stream(channel, context, "/pararuby.v1.Worker/Fetch");
  stream->WriteLast(encode(request), {});
  const Received received = read_pieces(*stream, bytes);
  if (received == Received::kMalformed) context.TryCancel();
  grpc::Status status = stream->Finish();
  if (received == Received::kAll || (received == Received::kTooLittle && !status.ok()))
    return status;
  return {grpc::DATA_LOSS, "it sent other than the bytes that were asked for"};
}

}  // namespace pararuby::wire
