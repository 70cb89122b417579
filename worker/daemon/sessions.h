#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>

#include "worker/daemon/activity.h"
#include "worker/daemon/session.h"
#include "worker/interface/engine.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {

using Log = std::function<void(const std::string&)>;

// Thrown for a token that has no session.
class NoSession : public Error {
 public:
  NoSession() : Error(ErrorKind::kDataLost, "it has no session for this client") {}
};

class Call;

// Every client's session. Its thread notes the leases that lapse, and stops the calls that nobody
// is waiting for: gRPC tells a blocking handler of that only when asked.
//
// A silent client may be dead or only stopped, so its chunks stay until their memory is needed.
class Sessions {
 public:
  Sessions(std::shared_ptr<Engine> engine, std::chrono::milliseconds lease, Log log);

  [[nodiscard]] std::chrono::milliseconds lease() const { return lease_; }

  [[nodiscard]] const std::shared_ptr<Activity>& activity() const { return activity_; }

  [[nodiscard]] v1::Description describe_engine() const {
    return engine_->open_worker()->describe({});
  }

  // Gives the session's ticket. While the server drains, it throws kConnection for a new client.
  std::string open(const std::string& token, const std::string& peer);
  void close(const std::string& token);

  // The memory that lapsed sessions hold.
  std::size_t reclaimable_bytes();
  // Ends lapsed sessions, the oldest first, to free that much. False if they do not hold as much.
  bool reclaim(std::size_t bytes);
  // Whether a client that can still answer may have data to move elsewhere.
  bool awaits_dismissal();

 private:
  friend class Call;
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::shared_ptr<Session> session;
    Clock::time_point expiry;
    std::uint64_t number = 0;  // for the log, since the token is a secret
    std::string ticket;
    std::optional<std::size_t> lapsed_bytes{};  // set while its lease has lapsed
  };

  std::shared_ptr<Session> renew(const std::string& token);
  std::shared_ptr<Session> admit(const std::string& ticket);
  void end(const Entry& entry, const std::string& reason);
  // These need the lock.
  void extend(Entry& entry);
  void lapse(Entry& entry);
  std::optional<Entry> take_oldest_lapsed();

  void check_leases();
  void watch(const std::stop_token& stop);

  std::shared_ptr<Engine> engine_;
  std::chrono::milliseconds lease_;
  Log log_;
  std::shared_ptr<Activity> activity_ = std::make_shared<Activity>();

  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<std::string, std::shared_ptr<Session>> tickets_;
  std::uint64_t opened_ = 0;
  std::set<Call*> calls_;
  std::jthread watcher_;
};

// A call being served. Making one renews the lease and releases what the client has let go of.
class Call {
 public:
  // Throws NoSession.
  Call(Sessions& sessions, grpc::ServerContext& context, const v1::Client& client);
  // For another worker, which renews nothing.
  Call(Sessions& sessions, grpc::ServerContext& context, const std::string& ticket);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] CallContext caller() const { return {stop_.get_token()}; }

  // Throws kCancelled if the client would never hear of the result.
  void confirm_wanted();

 private:
  friend class Sessions;

  void stop_if_unwanted();
  void stop();

  Sessions& sessions_;
  grpc::ServerContext& context_;
  std::shared_ptr<Session> session_;
  std::stop_source stop_;
};

}  // namespace pararuby::daemon
