#include "worker/daemon/sessions.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace pararuby::daemon {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{50};
constexpr std::size_t kLongestToken = 64;
constexpr std::size_t kMostLapsed = 1000;
// A file that was being saved takes descriptors and disk, which no one would ask for.
constexpr std::chrono::hours kLongestPausedSave{1};

}  // namespace

Sessions::Sessions(std::shared_ptr<Engine> engine, std::chrono::milliseconds lease, Log log)
    : engine_(std::move(engine)),
      lease_(lease),
      log_(std::move(log)),
      watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

std::string Sessions::open(const std::string& token, const std::string& peer) {
  if (token.size() < wire::kTokenSize || token.size() > kLongestToken) {
    throw Error(ErrorKind::kInvalidRequest,
                "a token has 16 to 64 bytes, not " + std::to_string(token.size()));
  }
  std::unique_lock lock(mutex_);
  if (const auto found = entries_.find(token); found != entries_.end()) {
    extend(found->second);
    return found->second.ticket;
  }
  if (activity_->draining) throw Error(ErrorKind::kConnection, "it is shutting down");
  const std::uint64_t number = ++opened_;
  const Entry entry{std::make_shared<Session>(engine_->open_worker()), Clock::now() + lease_,
                    number, wire::random_secret()};
  entries_.emplace(token, entry);
  ++activity_->sessions;
  tickets_.emplace(entry.ticket, entry.session);
  lock.unlock();
  log_("session " + std::to_string(number) + " opened by " + peer);
  return entry.ticket;
}

void Sessions::close(const std::string& token) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(token);
  lock.unlock();
  if (entry) end(entry.mapped(), "closed");
}

std::shared_ptr<Session> Sessions::renew(const std::string& token) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(token);
  if (found == entries_.end()) throw NoSession();
  extend(found->second);
  return found->second.session;
}

std::shared_ptr<Session> Sessions::admit(const std::string& ticket) {
  const std::lock_guard lock(mutex_);
  const auto found = tickets_.find(ticket);
  if (found == tickets_.end()) throw NoSession();
  return found->second;
}

void Sessions::end(const Entry& entry, const std::string& reason) {
  {
    const std::lock_guard lock(mutex_);
    tickets_.erase(entry.ticket);
  }
  entry.session->end();
  if (!entry.lapsed_bytes) --activity_->sessions;
  log_("session " + std::to_string(entry.number) + " " + reason);
}

void Sessions::extend(Entry& entry) {
  entry.expiry = Clock::now() + lease_;
  if (std::exchange(entry.lapsed_bytes, std::nullopt)) ++activity_->sessions;
}

void Sessions::lapse(Entry& entry) {
  entry.lapsed_bytes = entry.session->worker().held_bytes();
  --activity_->sessions;
  for (Call* call : calls_) {
    if (call->session_ == entry.session) call->stop();
  }
}

std::optional<Sessions::Entry> Sessions::take_oldest_lapsed() {
  const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& entry) {
    return std::pair(!entry.second.lapsed_bytes, entry.second.expiry);
  });
  if (oldest == entries_.end() || !oldest->second.lapsed_bytes) return std::nullopt;
  return std::move(entries_.extract(oldest).mapped());
}

std::size_t Sessions::reclaimable_bytes() {
  std::size_t bytes = 0;
  const std::lock_guard lock(mutex_);
  for (const auto& [token, entry] : entries_) bytes += entry.lapsed_bytes.value_or(0);
  return bytes;
}

bool Sessions::reclaim(std::size_t bytes) {
  if (bytes > reclaimable_bytes()) return false;
  for (std::size_t freed = 0; freed < bytes;) {
    std::unique_lock lock(mutex_);
    const std::optional<Entry> entry = take_oldest_lapsed();
    lock.unlock();
    if (!entry) break;
    end(*entry, "ended: its lease had lapsed, and its memory was needed");
    freed += entry->lapsed_bytes.value_or(0);
  }
  return true;
}

bool Sessions::awaits_dismissal() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [](const auto& entry) {
    const Session& session = *entry.second.session;
    return !entry.second.lapsed_bytes && !session.is_dismissed() && !session.is_empty();
  });
}

void Sessions::check_leases() {
  std::vector<std::uint64_t> newly_lapsed;
  std::vector<Entry> ended;
  std::size_t lapsed = 0;
  std::unique_lock lock(mutex_);
  const auto now = Clock::now();
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto position = next++;
    Entry& entry = position->second;
    if (entry.expiry > now) continue;
    if (entry.expiry + kLongestPausedSave < now) entry.session->abandon_files();
    if (entry.session->is_empty()) {
      ended.push_back(std::move(entries_.extract(position).mapped()));
      continue;
    }
    ++lapsed;
    if (entry.lapsed_bytes) continue;
    lapse(entry);
    newly_lapsed.push_back(entry.number);
  }
  if (auto oldest = lapsed > kMostLapsed ? take_oldest_lapsed() : std::nullopt) {
    ended.push_back(std::move(*oldest));
  }
  lock.unlock();
  for (const std::uint64_t number : newly_lapsed) {
    log_("session " + std::to_string(number) +
         " is silent; its arrays stay until their memory is needed");
  }
  for (const Entry& entry : ended) end(entry, "ended: its lease had lapsed");
}

void Sessions::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    check_leases();
    std::unique_lock lock(mutex_);
    for (Call* call : calls_) call->stop_if_unwanted();

    const auto asleep_since = Clock::now();
    pause_.wait_for(lock, stop, kWatchInterval, [] { return false; });
    // Time in which the daemon itself was frozen is not held against its clients.
    const auto overslept = Clock::now() - asleep_since - kWatchInterval;
    if (overslept < std::chrono::seconds(1)) continue;
    for (auto& [token, entry] : entries_) entry.expiry += overslept;
  }
}

Call::Call(Sessions& sessions, grpc::ServerContext& context, const v1::Client& client)
    : sessions_(sessions), context_(context), session_(sessions.renew(client.token())) {
  for (const ChunkName name : client.released()) session_->release(name);
  const std::lock_guard lock(sessions_.mutex_);
  sessions_.calls_.insert(this);
}

Call::Call(Sessions& sessions, grpc::ServerContext& context, const std::string& ticket)
    : sessions_(sessions), context_(context), session_(sessions.admit(ticket)) {
  const std::lock_guard lock(sessions_.mutex_);
  sessions_.calls_.insert(this);
}

Call::~Call() {
  const std::lock_guard lock(sessions_.mutex_);
  sessions_.calls_.erase(this);
}

void Call::confirm_wanted() {
  const std::lock_guard lock(sessions_.mutex_);
  stop_if_unwanted();
  caller().throw_if_stopped();
}

void Call::stop_if_unwanted() {
  if (!stop_.stop_requested() && (session_->has_ended() || context_.IsCancelled())) stop();
}

void Call::stop() {
  context_.TryCancel();  // wakes a handler that is waiting on its stream
  stop_.request_stop();
}

}  // namespace pararuby::daemon
