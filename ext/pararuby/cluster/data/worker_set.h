#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "ext/pararuby/cluster/data/chunk_list.h"
#include "support/fork_safe_mutex.h"
#include "support/split/speed_memory.h"
#include "worker/interface/worker.h"

namespace pararuby::cluster {

// A worker, and what has been learnt about it.
class Member {
 public:
  explicit Member(std::shared_ptr<Worker> member) : worker(std::move(member)) {}

  // Asks the worker, unless it is a daemon that has answered within `age`.
  v1::Description describe(const CallContext& caller, std::chrono::milliseconds age = {});
  // As last described.
  [[nodiscard]] unsigned threads() const { return threads_; }
  [[nodiscard]] bool has_gpu() const { return has_gpu_; }
  // Whether it has begun to drain, gone or come back since the last call.
  bool has_changed();

  const std::shared_ptr<Worker> worker;
  split::SpeedMemory speeds;
  // Its share of a new array, for each thread. It seldom changes, so that arrays line up.
  std::atomic<double> weight = 1;

 private:
  std::atomic<unsigned> threads_ = 1;
  std::atomic<bool> has_gpu_ = false;
  ForkSafeMutex mutex_;
  v1::Description description_;
  std::optional<std::chrono::steady_clock::time_point> described_;
  std::optional<std::stop_token> contact_;  // none while it drains or is out of reach
};

using Members = std::vector<std::shared_ptr<Member>>;

// The workers in force: the embedded one, or any number of daemons. Any thread may call it.
class WorkerSet {
 public:
  // The patience for after a loss, since noticing a frozen worker has taken most of the 10 s
  // allowed.
  static constexpr std::chrono::seconds kLastCall{1};

  struct Device {
    std::string worker;  // its address
    v1::DeviceDescription description;
  };

  WorkerSet() = default;
  explicit WorkerSet(std::shared_ptr<Worker> worker);

  // False if that daemon is a member already, by this address or by another.
  bool add(std::shared_ptr<Member> member);
  // Null if it has no such worker. The worker stays open.
  std::shared_ptr<Member> remove(const std::string& address);
  void close() const;

  [[nodiscard]] Members members() const;
  [[nodiscard]] Members in_reach() const;
  // Those in reach that are not draining.
  [[nodiscard]] Members staying() const;
  // Like `in_reach`, but if there are none it calls them all, for at most `patience`, and goes on
  // while one may be restarting. If none answers it throws kConnection or kAuthentication, with the
  // cause for each.
  Members require(const CallContext& caller,
                  std::chrono::milliseconds patience = std::chrono::seconds(8)) const;
  // Like `require`, but only those with a GPU if that is the device, and any has one. Those that
  // drain get work only if no other can take it.
  Members with_device(v1::DeviceKind device, const CallContext& caller) const;

  // Of all that answer.
  std::vector<Device> devices(const CallContext& caller) const;
  // The memory of all that answer, added up. An iteration asks at every step, which must not cost a
  // call to every worker, so a figure may be as old as `age`.
  v1::Description memory(const CallContext& caller,
                         std::chrono::milliseconds age = std::chrono::milliseconds(100)) const;
  std::string explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                      const CallContext& caller) const;

  // Calls `mend` if a worker has joined, left or come back since it last did. If another thread is
  // at it already, this one waits.
  void after_change(const CallContext& caller, const std::function<void()>& mend);

  // The chunks that are safe only because two members have them.
  ChunkList checkpoints;
  // Its data is on its way home, so a job that is still running may leave no more here.
  std::atomic<bool> is_closing = false;
  // The time that passes have lost, since data was last dealt out, because of where it lies.
  std::atomic<double> regret = 0;
  // If set, it shares out work in place of the measured speeds.
  std::shared_ptr<Policy> policy;

 private:
  void ask_each(const CallContext& caller, const std::function<void(Member&)>& ask) const;

  mutable ForkSafeMutex mutex_;
  Members members_;
  std::vector<std::string> removed_;
  std::uint64_t changes_ = 0;
  std::uint64_t changes_mended_ = 0;
  pid_t mending_in_ = 0;  // a forked child lacks the thread
};

// Whether an error says only that a worker could not be used.
inline bool is_absence(const Error& error) {
  return error.kind() == ErrorKind::kConnection || error.kind() == ErrorKind::kAuthentication;
}

// Whether it means that a worker or some data is gone.
inline bool is_setback(const Error& error) {
  return is_absence(error) || error.kind() == ErrorKind::kDataLost;
}

}  // namespace pararuby::cluster
