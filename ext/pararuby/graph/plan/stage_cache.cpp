#include "ext/pararuby/graph/plan/stage_cache.h"

#include "ext/pararuby/graph/plan/inlining.h"
#include "support/fork_safe_mutex.h"
#include "support/lru_cache.h"

namespace pararuby::graph {
namespace {

struct StageKeyHash {
  std::size_t operator()(const StageKey& stage_key) const {
    std::size_t hash = 0;
    const auto mix = [&](std::size_t word) { hash = (hash ^ word) * 0x100000001b3; };
    for (const v1::Dtype dtype : stage_key.inputs) mix(dtype);
    for (const FunctionKey* function : {&stage_key.element, &stage_key.combine}) {
      for (const FunctionKey::Line& line : function->lines) {
        mix(line.inlining.kernel ? line.inlining.kernel->id : std::uint64_t(line.opcode));
        for (const Value operand : line.operands) mix(operand);
      }
    }
    return hash;
  }
};

struct StageCache {
  static constexpr std::size_t kMostStages = 512;

  ForkSafeMutex mutex;
  LruCache<StageKey, std::shared_ptr<const SealedStage>, StageKeyHash> stages{kMostStages};
};

}  // namespace

std::shared_ptr<const SealedStage> stage_for(const StageKey& stage_key) {
  static auto* const cache = new StageCache;
  if (const std::lock_guard lock(cache->mutex); const auto* stage = cache->stages.find(stage_key))
    return *stage;
  auto stage = std::make_shared<const SealedStage>(inline_kernels(stage_key));
  const std::lock_guard lock(cache->mutex);
  cache->stages.add(stage_key, stage);
  return stage;
}

}  // namespace pararuby::graph
