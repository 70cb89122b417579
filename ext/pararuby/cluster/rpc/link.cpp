#include "ext/pararuby/cluster/rpc/link.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ext/pararuby/cluster/rpc/diagnosis.h"
#include "pararuby/version.h"

namespace pararuby::remote {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Far shorter than a lease needs: gRPC reads an idle connection only during a call, and the
// daemon's pings must be answered within five seconds.
constexpr std::chrono::milliseconds kRenewalInterval = 2s;
constexpr std::chrono::milliseconds kReleaseDelay = 10ms;
constexpr std::size_t kMostReleasesPerCall = 100'000;
constexpr std::chrono::milliseconds kWaitForHandshake = 500ms;
constexpr std::chrono::seconds kShortCallLimit = 15s;
// A failure that comes sooner is a refusal or a closed connection; a later one may be silence.
constexpr std::chrono::seconds kPromptFailure = 3s;
// Longer than a healthy daemon goes between answers, and shorter than pings take to give up.
constexpr std::chrono::seconds kSilence = 4s;
// Pings would have ended a longer one, so it means that this process was stopped.
constexpr std::chrono::seconds kLongestSilence = 12s;

void limit_time(grpc::ClientContext& context) {
  context.set_deadline(std::chrono::system_clock::now() + kShortCallLimit);
}

grpc::Status send_renewal(const Attempt& attempt) {
  limit_time(attempt.context);
  v1::RenewRequest request;
  v1::RenewReply reply;
  return attempt.send(&v1::Worker::Stub::Renew, request, reply);
}

grpc::Status send_close(const Attempt& attempt) {
  limit_time(attempt.context);
  v1::CloseRequest request;
  request.mutable_client()->set_token(attempt.client.token());
  v1::CloseReply reply;
  return attempt.stub.Close(&attempt.context, request, &reply);
}

}  // namespace

struct Link::Connection {
  Connection(const Target& target, const CallContext& caller)
      : channel(wire::open_channel(target.address, target.key, caller.stop)), stub(channel) {}

  std::shared_ptr<grpc::Channel> channel;
  v1::Worker::Stub stub;
  std::atomic<bool> has_answered = false;
};

struct Link::Outcome {
  grpc::Status status;
  std::optional<v1::Failure> failure;  // set if the worker itself failed the call
  bool was_resolved = true;
  bool was_connected = false;
  bool was_prompt = false;
  bool followed_silence = false;

  [[nodiscard]] bool is_too_large() const {
    return !failure && status.error_code() == grpc::RESOURCE_EXHAUSTED;
  }
  [[nodiscard]] bool is_broken() const { return !status.ok() && !failure && !is_too_large(); }
  // The connection may have died unnoticed while it was idle.
  [[nodiscard]] bool deserves_another_try() const {
    return is_broken() && was_connected && !followed_silence;
  }
};

Link::Link(std::shared_ptr<const Target> target)
    : target_(std::move(target)),
      token_(wire::random_secret()),
      renewal_interval_(kRenewalInterval) {
  resume();
}

void Link::call(const CallContext& caller, const Request& request) {
  Outcome outcome = attempt_with_session(caller, request);
  if (outcome.deserves_another_try() && !caller.stop.stop_requested() && !is_closed()) {
    outcome = attempt_with_session(caller, request);
  }
  if (!outcome.status.ok()) throw_for(outcome, caller);
}

Link::Outcome Link::attempt_with_session(const CallContext& caller, const Request& request) {
  Outcome outcome = attempt(caller, request);
  if (outcome.failure != v1::FAILURE_NO_SESSION || is_closed()) return outcome;
  outcome = open_session(caller);
  return outcome.status.ok() ? attempt(caller, request) : outcome;
}

Link::Outcome Link::open_session(const CallContext& caller) {
  v1::OpenRequest request;
  request.set_version(kParaRubyVersion);
  v1::OpenReply reply;
  Outcome outcome = attempt(caller, [&](const Attempt& attempt) {
    limit_time(attempt.context);
    return attempt.send(&v1::Worker::Stub::Open, request, reply);
  });
  if (outcome.status.ok()) {
    target_->contact->begin_session({reply.instance(), reply.ticket()});
    const std::lock_guard lock(mutex_);
    const std::chrono::milliseconds lease(reply.lease_milliseconds());
    renewal_interval_ = std::clamp(lease / 5, kReleaseDelay, kRenewalInterval);
    changed_.notify_all();
  } else if (outcome.failure == v1::FAILURE_CONNECTION) {
    const std::string mismatch = find_mismatch(caller);
    if (!mismatch.empty()) outcome.status = {outcome.status.error_code(), mismatch};
  }
  return outcome;
}

// A daemon of another version may not be able to say why it refuses this client.
std::string Link::find_mismatch(const CallContext& caller) {
  v1::InspectReply reply;
  const Outcome outcome = attempt(caller, [&](const Attempt& attempt) {
    limit_time(attempt.context);
    return attempt.stub.Inspect(&attempt.context, {}, &reply);
  });
  return outcome.status.ok() ? wire::version_mismatch(reply.version(), kParaRubyVersion) : "";
}

// The lock is not held during the lookup, since the garbage collector takes it.
std::shared_ptr<Link::Connection> Link::connect(const CallContext& caller) {
  std::unique_lock lock(mutex_);
  if (connection_) return connection_;
  lock.unlock();
  auto connection = std::make_shared<Connection>(*target_, caller);
  lock.lock();
  // It is kept from the start, so that `suspend` finds one whose first call was cancelled.
  if (!finished_ && !connection_) connection_ = connection;
  return connection_ ? connection_ : connection;
}

Link::Outcome Link::attempt(const CallContext& caller, const Request& request) {
  std::shared_ptr<Connection> connection;
  try {
    connection = connect(caller);
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    last_attempt_ = Clock::now();
    return {.status = {grpc::UNAVAILABLE, error.what()}, .failure = {}, .was_resolved = false};
  }
  v1::Client client;
  client.set_token(token_);
  std::unique_lock lock(mutex_);
  const std::size_t carried = std::min(releases_.size(), kMostReleasesPerCall);
  client.mutable_released()->Add(releases_.begin(),
                                 releases_.begin() + static_cast<std::ptrdiff_t>(carried));
  const std::uint64_t releases_sent = releases_answered_ + carried;
  lock.unlock();

  Outcome outcome;
  outcome.was_connected = connection->has_answered;
  const auto start = Clock::now();
  grpc::ClientContext context;
  {
    const std::stop_callback cancel(caller.stop, [&] { context.TryCancel(); });
    outcome.status = request({*connection->channel, connection->stub, context, client});
  }
  outcome.was_prompt = Clock::now() - start < kPromptFailure;
  if (!outcome.status.ok()) outcome.failure = wire::failure_of(context);

  lock.lock();
  if (!caller.stop.stop_requested()) last_attempt_ = std::max(last_attempt_, start);
  const auto silence = Clock::now() - last_answer_;
  outcome.followed_silence = silence > kSilence && silence < kLongestSilence;
  if (outcome.status.ok() || outcome.failure) {
    connection->has_answered = true;
    last_answer_ = Clock::now();
    target_->contact->regain(wire::announces_drain(context));
    for (; releases_answered_ < releases_sent; ++releases_answered_) releases_.pop_front();
  } else if (outcome.is_broken() && !caller.stop.stop_requested() && connection_ == connection) {
    connection_.reset();
  }
  lock.unlock();
  return outcome;
}

void Link::throw_for(const Outcome& outcome, const CallContext& caller) {
  caller.throw_if_stopped();
  const std::string worker = "the worker at " + target_->address;
  const std::string cause = outcome.status.error_message();
  if (is_closed())
    throw Error(ErrorKind::kConnection, "the connection to " + worker + " is closed");
  if (outcome.failure == v1::FAILURE_CANCELLED) {
    throw Error(ErrorKind::kConnection, worker + " has stopped serving this client");
  }
  if (outcome.failure) {
    const ErrorKind kind = wire::error_kind_for(*outcome.failure);
    const char* hint =
        kind != ErrorKind::kDataLost
            ? ""
            : " (a worker drops a client's arrays when it restarts, or when it needs "
              "their memory and has not heard from the client for a minute; a "
              "forked child starts with none)";
    throw Error(kind, worker + ": " + cause + hint);
  }
  if (outcome.is_too_large()) {
    throw Error(ErrorKind::kInvalidRequest, "a message for " + worker + " is too large: " + cause);
  }
  if (outcome.status.error_code() == grpc::UNIMPLEMENTED) {
    throw Error(ErrorKind::kConnection,
                "the gRPC server at " + target_->address + " is not a ParaRuby worker");
  }
  if (outcome.was_connected) throw Error(ErrorKind::kConnection, "lost " + worker + ": " + cause);
  if (outcome.was_resolved && !outcome.was_prompt) {
    throw Error(ErrorKind::kConnection, worker + " does not answer: " + cause);
  }
  // Asking the system's resolver again would add nothing, and cannot be interrupted.
  if (outcome.was_resolved) diagnose(*target_, caller);
  caller.throw_if_stopped();
  throw Error(ErrorKind::kConnection, "cannot reach " + worker + ": " + cause);
}

void Link::release(ChunkId chunk) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  releases_.push_back(chunk);
  if (releases_.size() == 1) changed_.notify_all();
}

void Link::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

bool Link::is_closed() {
  const std::lock_guard lock(mutex_);
  return closed_;
}

bool Link::wait_until_finished(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return finished_; });
}

void Link::suspend() {
  keeper_ = {};
  std::unique_lock lock(mutex_);
  const auto connection = std::exchange(connection_, nullptr);
  lock.unlock();
  // A handshake advances only while someone waits for it. One that is dropped halfway keeps gRPC
  // running until it times out.
  const auto deadline = std::chrono::system_clock::now() + kWaitForHandshake;
  if (connection && connection->channel->GetState(false) == GRPC_CHANNEL_CONNECTING) {
    connection->channel->WaitForStateChange(GRPC_CHANNEL_CONNECTING, deadline);
  }
}

void Link::resume() {
  const std::lock_guard lock(mutex_);
  if (finished_ || keeper_.joinable()) return;
  keeper_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested() && !wait_until_finished({})) {
      try {
        keep(stop);
      } catch (const std::exception&) {
        // Memory ran out. The next round tries again, and a caller reports it if it lasts.
        std::this_thread::sleep_for(kReleaseDelay);
      }
    }
  });
}

// One round: waits until there is something to say, and says it.
void Link::keep(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto interval = renewal_interval_;
  const bool woken = changed_.wait_until(lock, stop, last_attempt_ + interval, [&] {
    return closed_ || renewal_interval_ != interval ||
           (connection_ && connection_->has_answered && !releases_.empty());
  });
  if (woken) changed_.wait_for(lock, stop, kReleaseDelay, [this] { return closed_; });
  const bool is_needed = woken ? !releases_.empty() : Clock::now() >= last_attempt_ + interval;
  const bool is_closing = closed_;
  lock.unlock();
  if (stop.stop_requested()) return;

  if (is_closing) {
    if (!attempt({stop}, send_close).status.ok() && stop.stop_requested()) return;
    lock.lock();
    const auto connection = std::exchange(connection_, nullptr);
    finished_ = true;
    changed_.notify_all();
    lock.unlock();
  } else if (is_needed) {
    renew({stop});
  }
}

// This is how a daemon is found to have gone, or to have come back, while there is no work for it.
void Link::renew(const CallContext& caller) {
  Outcome outcome = attempt_with_session(caller, send_renewal);
  if (outcome.deserves_another_try()) outcome = attempt_with_session(caller, send_renewal);
  if (!outcome.status.ok() && !caller.stop.stop_requested()) target_->contact->lose();
}

}  // namespace pararuby::remote
