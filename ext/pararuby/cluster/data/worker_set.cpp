#include "ext/pararuby/cluster/data/worker_set.h"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "ext/pararuby/cluster/context/time_limit.h"
#include "ext/pararuby/cluster/data/local_worker.h"
#include "support/parallel.h"

namespace pararuby::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kRestartInterval = 100ms;
constexpr std::chrono::milliseconds kMendingInterval = 5ms;

bool is_draining(const std::shared_ptr<Member>& member) { return member->worker->is_draining(); }

std::optional<Error> failure_of(Member& member, const CallContext& caller) {
  try {
    member.describe(caller);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) return error;
    return Error(ErrorKind::kConnection,
                 "the worker at " + member.worker->address() + " does not answer");
  }
}

[[noreturn]] void throw_all(const std::vector<std::optional<Error>>& failures) {
  if (failures.size() == 1) throw Error(*failures.front());
  std::string message = "none of the " + std::to_string(failures.size()) + " workers can be used";
  ErrorKind kind = ErrorKind::kAuthentication;
  for (const std::optional<Error>& failure : failures) {
    message += std::string("\n  ") + failure->what();
    if (failure->kind() != kind) kind = ErrorKind::kConnection;
  }
  throw Error(kind, message);
}

}  // namespace

v1::Description Member::describe(const CallContext& caller, std::chrono::milliseconds age) {
  if (!is_remote(*worker)) return worker->describe(caller);
  const auto now = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    if (described_ && now - *described_ < age) return description_;
  }
  v1::Description description = worker->describe(caller);
  unsigned threads = 0;
  bool has_gpu = false;
  for (const v1::DeviceDescription& device : description.devices()) {
    has_gpu = has_gpu || device.kind() == v1::DEVICE_KIND_GPU;
    if (device.kind() == v1::DEVICE_KIND_CPU) threads += device.threads();
  }
  threads_ = std::max(threads, 1U);
  has_gpu_ = has_gpu;
  const std::lock_guard lock(mutex_);
  description_ = description;
  described_ = now;
  return description;
}

bool Member::has_changed() {
  std::optional<std::stop_token> contact;
  if (worker->is_in_reach() && !worker->is_draining()) contact = worker->contact();
  const std::lock_guard lock(mutex_);
  return std::exchange(contact_, contact) != contact;
}

WorkerSet::WorkerSet(std::shared_ptr<Worker> worker) {
  add(std::make_shared<Member>(std::move(worker)));
}

bool WorkerSet::add(std::shared_ptr<Member> member) {
  const std::string instance = member->worker->instance();
  const auto is_same = [&](const auto& other) {
    return other->worker->address() == member->worker->address() ||
           (!instance.empty() && other->worker->instance() == instance);
  };
  if (std::ranges::any_of(members(), is_same)) return false;
  const std::lock_guard lock(mutex_);
  members_.push_back(std::move(member));
  ++changes_;
  removed_.clear();
  return true;
}

std::shared_ptr<Member> WorkerSet::remove(const std::string& address) {
  const std::lock_guard lock(mutex_);
  const auto address_of = [](const auto& member) { return member->worker->address(); };
  const auto found = std::ranges::find(members_, address, address_of);
  if (found == members_.end()) return nullptr;
  std::shared_ptr<Member> member = *found;
  members_.erase(found);
  ++changes_;
  removed_.push_back(address);
  return member;
}

void WorkerSet::close() const {
  for (const auto& member : members()) member->worker->close();
}

Members WorkerSet::members() const {
  const std::lock_guard lock(mutex_);
  return members_;
}

Members WorkerSet::in_reach() const {
  Members found = members();
  std::erase_if(found, [](const auto& member) { return !member->worker->is_in_reach(); });
  return found;
}

Members WorkerSet::staying() const {
  Members found = in_reach();
  std::erase_if(found, is_draining);
  return found;
}

Members WorkerSet::require(const CallContext& caller, std::chrono::milliseconds patience) const {
  for (;;) {
    Members found = in_reach();
    if (!found.empty()) return found;
    const Members all = members();
    if (all.empty()) {
      std::string message = "the cluster has no workers";
      const std::lock_guard lock(mutex_);
      for (const std::string& address : removed_) message += "; " + address + " was removed";
      throw Error(ErrorKind::kConnection, message);
    }

    caller.before_waiting();
    const TimeLimit limit(patience, caller);
    std::vector<std::optional<Error>> failures(all.size());
    in_parallel(all.size(),
                [&](std::size_t i) { failures[i] = failure_of(*all[i], limit.caller()); });
    caller.throw_if_stopped();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!failures[i]) found.push_back(all[i]);
    }
    if (!found.empty()) return found;
    if (std::none_of(all.begin(), all.end(), is_draining)) throw_all(failures);
    std::this_thread::sleep_for(kRestartInterval);
  }
}

Members WorkerSet::with_device(v1::DeviceKind device, const CallContext& caller) const {
  Members found = require(caller);
  const auto lacks_gpu = [](const auto& member) { return !member->has_gpu(); };
  if (device == v1::DEVICE_KIND_GPU && !std::all_of(found.begin(), found.end(), lacks_gpu)) {
    std::erase_if(found, lacks_gpu);
  }
  if (std::none_of(found.begin(), found.end(), is_draining)) return found;
  Members others = found;
  std::erase_if(others, is_draining);
  return others.empty() ? found : others;
}

// Leaves out those that turn out to be gone.
void WorkerSet::ask_each(const CallContext& caller, const std::function<void(Member&)>& ask) const {
  for (const auto& member : require(caller)) {
    try {
      ask(*member);
    } catch (const Error& error) {
      if (!is_absence(error)) throw;
      require(caller, kLastCall);
    }
  }
}

std::vector<WorkerSet::Device> WorkerSet::devices(const CallContext& caller) const {
  std::vector<Device> all;
  ask_each(caller, [&](Member& member) {
    member.worker->find_gpus(caller);
    const v1::Description own = member.describe(caller);
    for (const auto& device : own.devices()) all.push_back({member.worker->address(), device});
  });
  return all;
}

v1::Description WorkerSet::memory(const CallContext& caller, std::chrono::milliseconds age) const {
  v1::Description total;
  ask_each(caller, [&](Member& member) {
    const v1::Description own = member.describe(caller, age);
    total.set_memory_limit(total.memory_limit() + own.memory_limit());
    total.set_memory_used(total.memory_used() + own.memory_used());
  });
  return total;
}

std::string WorkerSet::explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                               const CallContext& caller) const {
  const Members able = with_device(device, caller);
  for (auto member = able.begin();; ++member) {
    try {
      return (*member)->worker->explain(stage, device, as_ir, caller);
    } catch (const Error& error) {
      if (!is_absence(error) || member + 1 == able.end()) throw;
    }
  }
}

void WorkerSet::after_change(const CallContext& caller, const std::function<void()>& mend) {
  std::unique_lock lock(mutex_);
  for (;;) {
    for (const auto& member : members_) changes_ += member->has_changed() ? 1 : 0;
    if (changes_ == changes_mended_) return;
    if (mending_in_ != getpid()) break;
    lock.unlock();
    caller.before_waiting();
    std::this_thread::sleep_for(kMendingInterval);
    lock.lock();
  }
  const std::uint64_t changes = changes_;
  mending_in_ = getpid();
  lock.unlock();
  try {
    mend();
  } catch (...) {
    lock.lock();
    mending_in_ = 0;
    throw;
  }
  lock.lock();
  mending_in_ = 0;
  changes_mended_ = changes;
}

}  // namespace pararuby::cluster
