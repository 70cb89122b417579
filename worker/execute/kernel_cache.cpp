#include "worker/execute/kernel_cache.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "ir/verify.h"

namespace pararuby {

std::shared_ptr<const Kernel> KernelCache::find(const SealedStage& stage) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(stage.hash());
  if (found == entries_.end() || found->second.stage != stage.bytes()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.kernel;
}

void KernelCache::add(const SealedStage& stage, std::shared_ptr<const Kernel> kernel) {
  Entry entry{stage.bytes(), std::move(kernel)};
  std::vector<Entry> evicted;  // unloaded after the lock is released
  const std::lock_guard lock(mutex_);
  const auto evict = [&](auto position) {
    evicted.push_back(std::move(position->second));
    stage_bytes_ -= evicted.back().stage.size();
    entries_.erase(position);
  };

  if (const auto same = entries_.find(stage.hash()); same != entries_.end()) evict(same);
  while (!entries_.empty() &&
         (entries_.size() >= kMostKernels || stage_bytes_ + entry.stage.size() > kMostStageBytes)) {
    evict(std::min_element(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    }));
  }
  entry.last_use = ++uses_;
  entries_.emplace(stage.hash(), std::move(entry));
  stage_bytes_ += stage.bytes().size();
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
