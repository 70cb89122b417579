#include "worker/server/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

namespace pararuby::wire {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr const char* kFailureTrailer = "pararuby-failure";
constexpr std::size_t kLongestErrorMessage =
    32768;                               // fits the metadata even if all of it is escaped
constexpr std::uint8_t kDataTag = 0x0A;  // field 1, with a length

struct FailureRow {
  ErrorKind kind;
  v1::Failure failure;
  grpc::StatusCode code;  // for tools that know only gRPC
};

// A kind is sent as the first row that has it.
constexpr std::array<FailureRow, 11> kFailures{{
    {ErrorKind::kArgument, v1::FAILURE_ARGUMENT, grpc::INVALID_ARGUMENT},
    {ErrorKind::kShape, v1::FAILURE_SHAPE, grpc::INVALID_ARGUMENT},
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
  v1::Failure_Parse(std::string(found->second.data(), found->second.size()), &failure);
  return failure;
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

}  // namespace pararuby::wire
