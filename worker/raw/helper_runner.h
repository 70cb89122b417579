#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "support/fork_safe_mutex.h"
#include "worker/interface/worker.h"
#include "worker/raw/gpu.h"

namespace pararuby::raw {

class HelperProcess;

// Runs one client's raw kernels, one at a time, in a helper process that serves no one else. A
// fault ends CUDA for a whole process and a running kernel cannot be stopped, so after a fault or a
// cancel the helper is killed, and the next call starts another. Any thread may call it.
class HelperRunner {
 public:
  // Arrays come from `worker` and go to it.
  explicit HelperRunner(Worker& worker);
  ~HelperRunner();

  // `environment` is the helper's, as NAME=VALUE.
  v1::RawResult run(const v1::RawTask& task, const std::vector<Gpu>& gpus,
                    const std::vector<std::string>& environment, const CallContext& caller);

  // Kills the helper, and fails every call from now on.
  void close() noexcept;

 private:
  class Turn;

  Worker& worker_;
  std::atomic<bool> closed_ = false;
  ForkSafeMutex mutex_;
  // The process in which a call has its turn, or 0. A lock would stay held in a forked child.
  pid_t busy_in_ = 0;
  std::unique_ptr<HelperProcess> idle_helper_;
};

}  // namespace pararuby::raw
