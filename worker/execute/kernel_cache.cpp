#include "worker/execute/kernel_cache.h"

#include <mutex>
#include <utility>
#include <vector>

#include "ir/verify.h"

namespace pararuby {

std::shared_ptr<const Kernel> KernelCache::find(const SealedStage& stage) {
  const std::lock_guard lock(mutex_);
  Entry* const found = entries_.find(stage.hash());
  if (found == nullptr || (found->serial != stage.serial() && found->stage != stage.bytes()))
    return nullptr;
  found->serial = stage.serial();
  return found->kernel;
}

void KernelCache::add(const SealedStage& stage, std::shared_ptr<const Kernel> kernel) {
  Entry entry{stage.bytes(), std::move(kernel)};
  std::vector<Entry> evicted;  // unloaded after the lock is released
  const std::lock_guard lock(mutex_);
  evicted = entries_.add(stage.hash(), std::move(entry), stage.bytes().size());
}

std::shared_ptr<const Kernel> kernel_for(Device& device, KernelCache& cache,
                                         const SealedStage& stage, const CallContext& caller,
                                         v1::TaskResult& report) {
  std::shared_ptr<const Kernel> kernel = cache.find(stage);
  if (kernel) return kernel;
  caller.before_waiting();
  ir::verify_stage(stage.message());
  kernel = device.load(stage.message(), caller, report);
  cache.add(stage, kernel);
  return kernel;
}

}  // namespace pararuby
