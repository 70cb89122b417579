#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "worker/interface/worker.h"

namespace pararuby::remote {

// Where a daemon listens, and how to prove ourselves to it.
struct Endpoint {
  std::string host;  // a name or an address; IPv6 without brackets
  std::uint16_t port = 0;
  std::string key_file;  // empty for the default one, which is made on first use
  bool insecure = false;
};

// What a daemon says of itself to an operator.
struct Inspection {
  std::string version;
  std::string mismatch;  // why this client cannot use it; empty if it is the same version
  v1::Description description;
  std::int64_t clients = 0;
  std::int64_t running_tasks = 0;
  std::int64_t finished_tasks = 0;
  bool is_draining = false;
};

// The part of the client that needs gRPC. It is loaded at run time, so that a program that stays in
// one process never pays for it.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  // Reads the key, but leaves it to the first call to connect. The Worker's `release`,
  // `close` and destructor never wait; its other calls begin with CallContext::before_waiting.
  //
  // It outlives a failed call and reconnects on the next. Once the daemon has restarted, and in a
  // forked child, naming an older chunk throws kDataLost; everything else carries on.
  virtual std::shared_ptr<Worker> connect(const Endpoint& endpoint, const CallContext& caller) = 0;

  // Over a connection of its own, and without becoming a client.
  virtual Inspection inspect(const Endpoint& endpoint, const CallContext& caller) = 0;

  [[nodiscard]] virtual std::string default_key_file() const = 0;
  // Throws kAuthentication, with the cause, if the file is missing or damaged.
  virtual void check_key(const std::string& file) const = 0;

  // Call these around a fork, in that order; the second in both processes. Without them, or if a
  // call was in flight, the parent carries on and the child's calls throw kConnection.
  virtual void prepare_for_fork() noexcept = 0;
  virtual void resume_after_fork() noexcept = 0;
};

// Loads the module on first use and never unloads it. Throws kConnection if it cannot be loaded.
Module& module();

}  // namespace pararuby::remote
