#include "worker/daemon/server.h"

#include <grpcpp/health_check_service_interface.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "worker/daemon/service.h"

namespace pararuby::daemon {
namespace {

// A script that is still at work asks for something more often than this.
constexpr std::chrono::seconds kPause{1};
constexpr std::chrono::milliseconds kDrainInterval{20};

[[noreturn]] void fail_to_listen(const ServerOptions& options, const std::string& cause) {
  throw Error(ErrorKind::kConnection,
              "cannot listen on " + wire::join_address(options.host, options.port) + ": " + cause);
}

// Returns 0 or an error number.
int try_to_bind(const addrinfo& address) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return errno;
  const int yes = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const int error = bind(descriptor, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(descriptor);
  return error;
}

// gRPC gives no cause when it cannot listen, and is content with one address of several even if
// another worker has the rest.
void check_address(const ServerOptions& options) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int status =
      getaddrinfo(options.host.c_str(), std::to_string(options.port).c_str(), &hints, &first);
  if (status != 0) fail_to_listen(options, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);

  bool bound = false;
  int error = 0;
  for (const addrinfo* each = first; each != nullptr && error != EADDRINUSE; each = each->ai_next) {
    error = try_to_bind(*each);
    bound = bound || error == 0;
  }
  if (!bound || error == EADDRINUSE)
    fail_to_listen(options, std::generic_category().message(error));
}

std::shared_ptr<grpc::ServerCredentials> credentials(const std::optional<security::Key>& key) {
  if (!key) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = key->certificate;
  options.pem_key_cert_pairs.push_back({key->private_key, key->certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct Server::Parts {
  Parts(std::shared_ptr<Engine> engine, const ServerOptions& options)
      : sessions(std::move(engine), options.lease, options.log),
        peers(options.key, options.port),
        folder(options.data_folder.empty() ? nullptr
                                           : std::make_unique<DataFolder>(options.data_folder)),
        service(
            make_service(sessions, peers, folder.get(), options.log, options.allow_raw_kernels)) {}

  Sessions sessions;
  Peers peers;
  std::unique_ptr<DataFolder> folder;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
};

Server::Server(std::shared_ptr<Engine> engine, const ServerOptions& options)
    : parts_(std::make_unique<Parts>(std::move(engine), options)), host_(options.host) {
  check_address(options);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : wire::kChannelSettings) builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  // Pings that piled up while the daemon was stopped are no reason to hang up.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.RegisterService(parts_->service.get());
  int port = 0;
  builder.AddListeningPort(wire::join_address(host_, options.port), credentials(options.key),
                           &port);
  parts_->server = builder.BuildAndStart();
  if (!parts_->server || port == 0) fail_to_listen(options, "gRPC could not open the port");
  port_ = static_cast<std::uint16_t>(port);
}

Server::~Server() { parts_->server->Shutdown(std::chrono::system_clock::now()); }

std::shared_ptr<const Activity> Server::activity() const { return parts_->sessions.activity(); }

bool Server::drain(std::chrono::milliseconds limit) {
  Activity& activity = *parts_->sessions.activity();
  activity.draining = true;
  parts_->server->GetHealthCheckService()->SetServingStatus(false);

  const auto start = std::chrono::steady_clock::now();
  auto last_task = start;
  auto last_transfer = start;
  for (std::int64_t tasks = 0, bytes = 0; activity.sessions > 0;) {
    const auto now = std::chrono::steady_clock::now();
    const auto is_busy = [&](auto& last, std::int64_t& before, std::int64_t done, bool is_running) {
      if (std::exchange(before, done) != done || is_running) last = now;
      return now - last <= kPause;
    };
    const bool is_working = is_busy(last_task, tasks, activity.tasks, activity.running_tasks > 0);
    const bool is_moving =
        is_busy(last_transfer, bytes, activity.bytes_received + activity.bytes_sent,
                activity.running_transfers > 0);
    const bool is_needed = parts_->sessions.awaits_dismissal();
    if (!is_working && !is_moving && !is_needed) break;
    if (now - start > limit && (is_working || !is_moving || !is_needed)) return false;
    std::this_thread::sleep_for(kDrainInterval);
  }
  return true;
}

std::string Server::address() const { return wire::join_address(host_, port_); }

}  // namespace pararuby::daemon
