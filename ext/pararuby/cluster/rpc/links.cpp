#include "ext/pararuby/cluster/rpc/links.h"

#include <grpc/grpc.h>
#include <unistd.h>

#include <utility>

namespace pararuby::remote {
namespace {

constexpr std::chrono::milliseconds kWaitForCalls{500};
constexpr std::chrono::milliseconds kWaitForFarewells{500};
// An attempt to connect to a silent host keeps gRPC running for five seconds.
constexpr std::chrono::milliseconds kWaitForGrpcToFork{6000};
constexpr std::chrono::milliseconds kWaitForGrpcToExit{2000};

}  // namespace

Links::Links(bool inherited_running_grpc)
    : process_(getpid()),
      inherited_running_grpc_(inherited_running_grpc),
      grpc_may_run_(inherited_running_grpc) {}

Links& Links::of_this_process() {
  static std::atomic<Links*> current = nullptr;
  Links* links = current;
  if (links != nullptr && links->process_ == getpid()) return *links;
  std::unique_ptr<Links> fresh(new Links(links != nullptr && links->grpc_may_run_));
  return current.compare_exchange_strong(links, fresh.get()) ? *fresh.release() : *links;
}

void Links::call(LinkId id, const std::shared_ptr<const Target>& target, const CallContext& caller,
                 const Request& request) {
  const std::shared_ptr<Link> link = begin_call(id, target, caller);
  const auto end = [](Links* links) { links->end_call(); };
  const std::unique_ptr<Links, decltype(end)> in_flight(this);
  link->call(caller, request);
}

std::shared_ptr<Link> Links::begin_call(LinkId id, const std::shared_ptr<const Target>& target,
                                        const CallContext& caller) {
  if (inherited_running_grpc_) {
    throw Error(ErrorKind::kConnection,
                "cannot use the worker at " + target->address +
                    ": gRPC was running when this process was forked, and does not survive that; "
                    "fork while no other thread is calling a worker");
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, caller.stop, [this] { return pauses_ == 0; });
  caller.throw_if_stopped();
  grpc_may_run_ = true;
  std::erase_if(closed_, [](const auto& link) { return link->wait_until_finished({}); });
  auto found = open_.find(id);
  if (found == open_.end()) found = open_.emplace(id, std::make_shared<Link>(target)).first;
  ++calls_;
  return found->second;
}

void Links::end_call() {
  const std::lock_guard lock(mutex_);
  if (--calls_ == 0 && pauses_ > 0) changed_.notify_all();
}

void Links::release(LinkId id, ChunkId chunk) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_.find(id); found != open_.end()) found->second->release(chunk);
}

void Links::close(LinkId id) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) return;
  found->second->close();
  closed_.push_back(found->second);
  open_.erase(found);
}

std::vector<std::shared_ptr<Link>> Links::all_links() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Link>> links = closed_;
  for (const auto& [id, link] : open_) links.push_back(link);
  return links;
}

// Holds back new calls. If one stays in flight it is left alone, and so is gRPC.
void Links::stop_grpc(std::chrono::milliseconds patience) {
  {
    std::unique_lock lock(mutex_);
    ++pauses_;
    if (inherited_running_grpc_ || !grpc_may_run_) return;
    if (!changed_.wait_for(lock, kWaitForCalls, [this] { return calls_ == 0; })) return;
  }
  for (const auto& link : all_links()) link->suspend();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (grpc_is_initialized() != 0) {
    if (std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  grpc_may_run_ = false;
}

void Links::prepare_for_fork() {
  const std::lock_guard pausing(pausing_);
  stop_grpc(kWaitForGrpcToFork);
}

void Links::resume_after_fork() {
  const std::lock_guard pausing(pausing_);
  {
    const std::lock_guard lock(mutex_);
    if (pauses_ == 0 || --pauses_ > 0) return;  // a child's links were never paused
    if (!open_.empty() || !closed_.empty()) grpc_may_run_ = true;
    changed_.notify_all();
  }
  for (const auto& link : all_links()) link->resume();
}

void Links::finish_at_exit() {
  const std::lock_guard pausing(pausing_);
  const auto links = all_links();
  for (const auto& link : links) link->close();
  const auto deadline = std::chrono::steady_clock::now() + kWaitForFarewells;
  for (const auto& link : links) link->wait_until_finished(deadline);
  stop_grpc(kWaitForGrpcToExit);
}

}  // namespace pararuby::remote
