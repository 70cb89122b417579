#pragma once

#include <memory>
#include <string>

#include "support/fork_safe_mutex.h"
#include "support/lru_cache.h"
#include "worker/execute/device.h"

namespace pararuby {

// The kernels that one device used most recently. A stage that is found here has been verified.
class KernelCache {
 public:
  static constexpr std::size_t kMostKernels = 1024;
  static constexpr std::size_t kMostStageBytes = std::size_t{32} << 20;

  std::shared_ptr<const Kernel> find(const SealedStage& stage);
  void add(const SealedStage& stage, std::shared_ptr<const Kernel> kernel);

 private:
  struct Entry {
    std::string stage;
    std::shared_ptr<const Kernel> kernel;
    std::uint64_t serial = 0;  // of the latest SealedStage that had these bytes
  };

  ForkSafeMutex mutex_;
  // By hash. Of two that collide, the later stays.
  LruCache<std::size_t, Entry> entries_{kMostKernels, kMostStageBytes};
};

// Finds the stage in the device's cache, or else verifies it, loads it and adds it there.
std::shared_ptr<const Kernel> kernel_for(Device& device, KernelCache& cache,
                                         const SealedStage& stage, const CallContext& caller,
                                         v1::TaskResult& report);

}  // namespace pararuby
