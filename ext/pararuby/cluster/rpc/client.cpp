// The entry point of the module that module.cpp loads.

#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#if GRPC_CPP_VERSION_MINOR >= 65
#include <absl/log/globals.h>
#endif

#include "ext/pararuby/cluster/rpc/links.h"
#include "ext/pararuby/cluster/rpc/module.h"
#include "ext/pararuby/cluster/rpc/poller.h"
#include "ext/pararuby/cluster/rpc/remote_worker.h"

namespace pararuby::remote {
namespace {

// A file that the caller named is not made: a new key would only hide a mistyped path.
security::Key key_for(const Endpoint& endpoint) {
  if (!endpoint.key_file.empty()) return security::read_key_file(endpoint.key_file);
  const std::filesystem::path file = security::default_key_file();
  security::create_key_file(file);
  return security::read_key_file(file);
}

Target target_for(const Endpoint& endpoint) {
  Target target{endpoint.host, endpoint.port, wire::join_address(endpoint.host, endpoint.port), {}};
  if (!endpoint.insecure) target.key = key_for(endpoint);
  return target;
}

// The steps that this guards fail only for want of memory or a thread. gRPC is then left as it is.
void with_links(void (Links::*step)()) noexcept {
  try {
    (Links::of_this_process().*step)();
  } catch (const std::exception&) {
    return;
  }
}

void silence_grpc() {
#if GRPC_CPP_VERSION_MINOR >= 65  // which logs through Abseil
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  gpr_set_log_function([](gpr_log_func_args*) {});
#endif
}

class Client final : public Module {
 public:
  Client() {
    // Failures reach the caller as errors, so gRPC need not print them too.
    if (std::getenv("GRPC_VERBOSITY") == nullptr) silence_grpc();
    // Exit handlers run last to first, and ours must stop gRPC before OpenSSL's frees its state.
    OPENSSL_init_ssl(0, nullptr);
    std::atexit([] { with_links(&Links::finish_at_exit); });
  }

  std::shared_ptr<Worker> connect(const Endpoint& endpoint, const CallContext& caller) override {
    caller.before_waiting();
    return make_remote_worker(target_for(endpoint));
  }

  Inspection inspect(const Endpoint& endpoint, const CallContext& caller) override {
    caller.before_waiting();
    return inspect_daemon(target_for(endpoint), caller);
  }

  [[nodiscard]] std::string default_key_file() const override {
    return security::default_key_file();
  }
  void check_key(const std::string& file) const override { security::read_key_file(file); }

  void prepare_for_fork() noexcept override { with_links(&Links::prepare_for_fork); }
  void resume_after_fork() noexcept override {
    if (std::exchange(process_, getpid()) != getpid()) unshare_poller();
    with_links(&Links::resume_after_fork);
  }

 private:
  pid_t process_ = getpid();
};

}  // namespace
}  // namespace pararuby::remote

extern "C" pararuby::remote::Module* pararuby_remote_module() {
  static auto* const client = new pararuby::remote::Client;
  return client;
}
