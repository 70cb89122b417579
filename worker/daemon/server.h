#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "worker/daemon/activity.h"
#include "worker/rpc/key.h"

namespace pararuby {
class Engine;
}

namespace pararuby::daemon {

struct ServerOptions {
  std::string host;
  std::uint16_t port = 0;            // 0 picks a free one
  std::optional<security::Key> key;  // with none, anyone may connect, in plaintext
  bool allow_raw_kernels = false;    // lets a client run any code on this host's GPUs
  std::string data_folder;  // where clients may load and save .npy files; empty for nowhere
  // After this much silence, a client's arrays give way to those of others.
  std::chrono::milliseconds lease = std::chrono::seconds(60);
  std::function<void(const std::string&)> log = [](const std::string& /*line*/) {};
};

// Serves an engine over gRPC. The destructor cancels every call and frees every chunk.
class Server {
 public:
  // Throws kConnection, with the cause, if it cannot listen.
  Server(std::shared_ptr<Engine> engine, const ServerOptions& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::shared_ptr<const Activity> activity() const;

  // Fails health checks and turns new clients away. It serves the others until they have moved
  // their data and then paused, or until the time is up, in which case it returns false. A move
  // that is under way then may finish.
  bool drain(std::chrono::milliseconds limit);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
  std::string host_;
  std::uint16_t port_ = 0;
};

}  // namespace pararuby::daemon
