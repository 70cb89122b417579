#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "ext/pararuby/cluster/rpc/link.h"

namespace pararuby::remote {

// Names a RemoteWorker. A forked child has the same workers as its parent, but links of its own.
using LinkId = std::uint64_t;

// A process's links, and with them all of its use of gRPC. gRPC survives neither a fork nor the
// end of the process while it runs, so this stops it for both.
class Links {
 public:
  // A child gets a new one and never touches its parent's, whose threads it lacks.
  static Links& of_this_process();

  // Makes the link on first use. Waits while a fork is being prepared.
  void call(LinkId id, const std::shared_ptr<const Target>& target, const CallContext& caller,
            const Request& request);
  void release(LinkId id, ChunkId chunk);
  void close(LinkId id);

  void prepare_for_fork();
  void resume_after_fork();
  void finish_at_exit();

 private:
  explicit Links(bool inherited_running_grpc);

  std::shared_ptr<Link> begin_call(LinkId id, const std::shared_ptr<const Target>& target,
                                   const CallContext& caller);
  void end_call();
  std::vector<std::shared_ptr<Link>> all_links();
  void stop_grpc(std::chrono::milliseconds patience);

  const pid_t process_;
  const bool inherited_running_grpc_;
  std::atomic<bool> grpc_may_run_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<LinkId, std::shared_ptr<Link>> open_;
  std::vector<std::shared_ptr<Link>> closed_;  // until their keepers have told the daemons
  int calls_ = 0;
  int pauses_ = 0;
  std::mutex pausing_;  // one thread at a time suspends or resumes links
};

}  // namespace pararuby::remote
