#include "ext/pararuby/cluster/rpc/diagnosis.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <memory>
#include <string_view>
#include <system_error>

#include "support/npy/descriptor.h"
#include "worker/rpc/openssl.h"

namespace pararuby::remote {
namespace {

using security::Owned;

constexpr std::chrono::seconds kProbeLimit{2};
constexpr int kPollMilliseconds = 50;

// A connection whose every wait ends with the caller's patience, or with the probe's.
class Socket {
 public:
  Socket(const addrinfo& address, const CallContext& caller)
      : descriptor_(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        caller_(caller) {}

  // Returns 0 or an error number.
  int connect_to(const addrinfo& address) {
    if (!descriptor_.is_open()) return errno;
    if (connect(descriptor_.number(), address.ai_addr, address.ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    if (!wait_for(POLLOUT)) return ETIMEDOUT;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(descriptor_.number(), SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
  }

  // A handshake's messages always fit the socket's buffer.
  void send_text(const std::string& text) const {
    send(descriptor_.number(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  // Empty if nothing more will come.
  std::string receive_text() {
    std::array<char, 4096> buffer{};
    const ssize_t size =
        wait_for(POLLIN) ? recv(descriptor_.number(), buffer.data(), buffer.size(), 0) : 0;
    return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
  }

 private:
  bool wait_for(short event) {
    pollfd request{descriptor_.number(), event, 0};
    while (!caller_.stop.stop_requested() && std::chrono::steady_clock::now() < deadline_) {
      if (poll(&request, 1, kPollMilliseconds) > 0) return true;
    }
    return false;
  }

  npy::Descriptor descriptor_;
  const CallContext& caller_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kProbeLimit;
};

struct Greeting {
  std::string first_bytes;
  security::Certificate certificate;
};

// Keeps the peer's certificate and ends the handshake there: we have seen what we came for.
int keep_certificate(X509_STORE_CTX* store, void* greeting) {
  static_cast<Greeting*>(greeting)->certificate.reset(X509_dup(X509_STORE_CTX_get0_cert(store)));
  return 0;
}

Greeting greet(Socket& socket) {
  Greeting greeting;
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  if (!context) return greeting;
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context.get(), keep_certificate, &greeting);
  const Owned<SSL, SSL_free> tls(SSL_new(context.get()));
  if (!tls) return greeting;
  BIO* incoming = BIO_new(BIO_s_mem());
  BIO* outgoing = BIO_new(BIO_s_mem());
  SSL_set_bio(tls.get(), incoming, outgoing);

  ERR_clear_error();
  while (SSL_get_error(tls.get(), SSL_connect(tls.get())) == SSL_ERROR_WANT_READ) {
    socket.send_text(security::contents(outgoing));
    BIO_reset(outgoing);
    const std::string received = socket.receive_text();
    if (received.empty()) break;
    if (greeting.first_bytes.empty()) greeting.first_bytes = received;
    BIO_write(incoming, received.data(), static_cast<int>(received.size()));
  }
  ERR_clear_error();
  return greeting;
}

// A gRPC server without TLS speaks first, with an HTTP/2 SETTINGS frame on stream 0.
bool is_plaintext_grpc(const Greeting& greeting) {
  constexpr std::string_view kSettings("\4\0\0\0\0\0", 6);
  return greeting.first_bytes.size() > 3 &&
         std::string_view(greeting.first_bytes).substr(3).starts_with(kSettings);
}

bool has_cluster_key(const Greeting& greeting) {
  return greeting.certificate && X509_check_host(greeting.certificate.get(),
                                                 security::kCertificateName, 0, 0, nullptr) == 1;
}

void judge(const Target& target, const Greeting& greeting) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(ErrorKind::kAuthentication, "the worker at " + target.address + " " + reason);
  };
  if (is_plaintext_grpc(greeting)) {
    if (!target.key) return;
    refuse(
        "runs with --insecure, so it cannot prove that it holds the key; restart it without "
        "that flag, or connect with insecure: true (on the command line, --insecure)");
  } else if (has_cluster_key(greeting)) {
    if (!target.key)
      refuse("requires its key; connect with key: in place of insecure: true (or --insecure)");
    if (security::to_pem(greeting.certificate.get()) == target.key->certificate) return;
    refuse("holds another key than " + target.key->file.string() +
           "; both ends need copies of the same file");
  } else if (!greeting.first_bytes.empty()) {
    throw Error(ErrorKind::kConnection,
                "what listens at " + target.address + " is not a ParaRuby worker");
  }
}

}  // namespace

void diagnose(const Target& target, const CallContext& caller) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(target.host.c_str(), std::to_string(target.port).c_str(), &hints, &first) != 0) {
    return;
  }
  const Owned<addrinfo, freeaddrinfo> addresses(first);

  int error = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    Socket socket(*address, caller);
    const int result = socket.connect_to(*address);
    if (result == 0) return judge(target, greet(socket));
    caller.throw_if_stopped();
    if (error != ECONNREFUSED) error = result;  // which says more than a missing IPv6 route does
  }
  throw Error(ErrorKind::kConnection, "cannot reach the worker at " + target.address + ": " +
                                          std::generic_category().message(error));
}

}  // namespace pararuby::remote
