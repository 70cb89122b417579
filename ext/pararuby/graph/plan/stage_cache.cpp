#include "ext/pararuby/graph/plan/stage_cache.h"

#include <atomic>
#include <optional>
#include <utility>

#include "ext/pararuby/graph/plan/stage_key.h"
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

  using Stages = LruCache<StageKey, std::shared_ptr<const SealedStage>, StageKeyHash>;

  static StageCache& only() {
    static auto* const cache = new StageCache;
    return *cache;
  }

  ForkSafeMutex mutex;
  std::optional<Stages> stages{std::in_place, kMostStages};
  std::vector<int> disabled_passes;
  std::atomic<std::uint64_t> choice = 0;
};

}  // namespace

std::shared_ptr<const SealedStage> stage_for(const StageKey& stage_key) {
  StageCache& cache = StageCache::only();
  std::unique_lock lock(cache.mutex);
  if (const auto* stage = cache.stages->find(stage_key)) return *stage;
  const std::vector<int> disabled = cache.disabled_passes;
  lock.unlock();
  v1::Stage message = inline_kernels(stage_key);
  message.mutable_disabled_passes()->Add(disabled.begin(), disabled.end());
  auto stage = std::make_shared<const SealedStage>(std::move(message));
  lock.lock();
  cache.stages->add(stage_key, stage);
  return stage;
}

void disable_passes(std::vector<int> passes) {
  StageCache& cache = StageCache::only();
  const std::lock_guard lock(cache.mutex);
  if (passes == cache.disabled_passes) return;
  cache.stages.emplace(StageCache::kMostStages);
  cache.disabled_passes = std::move(passes);
  ++cache.choice;
}

std::uint64_t choice_of_passes() { return StageCache::only().choice; }

}  // namespace pararuby::graph
