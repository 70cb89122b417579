// What gRPC alone does with an upload, between two processes on loopback:
//
//   cluster_bare_stream keep|drop WORDS RUNS [KEY]
//
// It sends the 64-bit words 0...WORDS as unparsed messages that share the sender's memory. Prints
// the best time after a warm-up, and the sum of the words that the receiver kept.
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>
#include <malloc.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "worker/rpc/key.h"

namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;
using Key = std::optional<pararuby::security::Key>;
using Words = std::vector<std::uint64_t>;

constexpr const char* kUpload = "/Bare/Upload";
constexpr const char* kSum = "/Bare/Sum";
constexpr std::size_t kMessageBytes = 1 << 20;

void require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

// Both calls read a stream to its end, and answer with a number.
class Receiver final : public grpc::Service {
 public:
  explicit Receiver(std::size_t words) : kept_(words) {
    add(kUpload, [this](Stream& stream) { return receive(stream); });
    add(kSum, [this](Stream& stream) {
      receive(stream);
      return std::accumulate(kept_.begin(), kept_.end(), std::uint64_t{0});
    });
  }

 private:
  using Stream = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

  void add(const char* name, const std::function<std::uint64_t(Stream&)>& answer) {
    const auto serve = [answer](Receiver*, grpc::ServerContext*, Stream* stream) {
      const grpc::Slice reply(std::to_string(answer(*stream)));
      stream->WriteLast({&reply, 1}, {});
      return grpc::Status::OK;
    };
    AddMethod(new grpc::internal::RpcServiceMethod(
        name, RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<Receiver, ByteBuffer, ByteBuffer>(serve, this)));
  }

  std::uint64_t receive(Stream& stream) {
    std::span<std::byte> room = std::as_writable_bytes(std::span(kept_));
    std::uint64_t bytes = 0;
    std::vector<grpc::Slice> slices;
    for (ByteBuffer message; stream.Read(&message); message.Clear()) {
      bytes += message.Length();
      if (message.Length() > room.size() || !message.Dump(&slices).ok()) continue;
      for (const grpc::Slice& slice : slices) {
        std::memcpy(room.data(), slice.begin(), slice.size());
        room = room.subspan(slice.size());
      }
    }
    return bytes;
  }

  Words kept_;
};

// Tells its port through the socket, and serves until the other end is closed.
void serve(int socket, std::size_t words, const Key& key) {
  // As in the daemon, so that gRPC's buffers are not faulted in again and again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  auto credentials = grpc::InsecureServerCredentials();
  if (key) {
    grpc::SslServerCredentialsOptions options(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    options.pem_root_certs = key->certificate;
    options.pem_key_cert_pairs.push_back({key->private_key, key->certificate});
    credentials = grpc::SslServerCredentials(options);
  }
  Receiver receiver(words);
  int port = 0;
  grpc::ServerBuilder builder;
  builder.RegisterService(&receiver).AddListeningPort("127.0.0.1:0", credentials, &port);
  const auto server = builder.BuildAndStart();
  require(server && write(socket, &port, sizeof port) == sizeof port, "cannot listen");
  require(read(socket, &port, 1) == 0, "lost the sender");
}

std::shared_ptr<grpc::Channel> connect(int port, const Key& key) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  auto credentials = grpc::InsecureChannelCredentials();
  if (key) {
    credentials = grpc::SslCredentials({key->certificate, key->private_key, key->certificate});
    arguments.SetSslTargetNameOverride(pararuby::security::kCertificateName);
  }
  return grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port), credentials,
                                   arguments);
}

std::string call(grpc::Channel& channel, const char* method, std::span<const std::byte> bytes) {
  using Factory = grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>;
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>> stream(
      Factory::Create(&channel, RpcMethod(method, RpcMethod::BIDI_STREAMING), &context));
  for (std::size_t done = 0; done < bytes.size(); done += kMessageBytes) {
    const grpc::Slice slice(&bytes[done], std::min(kMessageBytes, bytes.size() - done),
                            grpc::Slice::STATIC_SLICE);
    if (!stream->Write({&slice, 1})) break;
  }
  stream->WritesDone();
  ByteBuffer reply;
  stream->Read(&reply);
  const grpc::Status status = stream->Finish();
  grpc::Slice text;
  require(status.ok() && reply.DumpToSingleSlice(&text).ok(), status.error_message());
  return {text.begin(), text.end()};
}

void send(int socket, std::size_t count, int runs, const Key& key) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  const std::span bytes = std::as_bytes(std::span(words));
  int port = 0;
  require(read(socket, &port, sizeof port) == sizeof port, "the receiver did not start");
  const auto channel = connect(port, key);
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run <= runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    require(call(*channel, kUpload, bytes) == std::to_string(bytes.size()), "bytes were lost");
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (run > 0) best = std::min(best, taken.count());
  }
  std::printf("{\"seconds\": %g, \"result\": %s}\n", best, call(*channel, kSum, {}).c_str());
}

void run(const std::vector<std::string>& arguments) {
  require(arguments.size() == 3 || arguments.size() == 4, "give keep|drop WORDS RUNS [KEY]");
  const std::size_t words = std::stoull(arguments[1]);
  Key key;
  if (arguments.size() == 4) key = pararuby::security::read_key_file(arguments[3]);
  std::array<int, 2> sockets{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0, "cannot make sockets");
  const pid_t receiver = fork();
  require(receiver >= 0, "cannot fork");
  close(sockets[receiver == 0 ? 0 : 1]);
  if (receiver == 0) return serve(sockets[1], arguments[0] == "keep" ? words : 0, key);
  send(sockets[0], words, std::stoi(arguments[2]), key);
  close(sockets[0]);
  waitpid(receiver, nullptr, 0);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cluster_bare_stream: %s\n", error.what());
    return 1;
  }
}
