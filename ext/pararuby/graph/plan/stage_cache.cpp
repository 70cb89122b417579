#include "ext/pararuby/graph/plan/stage_cache.h"

#include <unordered_map>

#include "ext/pararuby/graph/plan/inlining.h"
#include "support/fork_safe_mutex.h"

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

// Two generations: a stage that goes unused while the young one fills is dropped with the old one.
class StageCache {
 public:
  std::shared_ptr<const SealedStage> find(const StageKey& stage_key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = young_.find(stage_key); found != young_.end()) return found->second;
    auto entry = old_.extract(stage_key);
    return entry ? young_.insert(std::move(entry)).position->second : nullptr;
  }

  void add(const StageKey& stage_key, std::shared_ptr<const SealedStage> stage) {
    const std::lock_guard lock(mutex_);
    if (young_.size() >= kGenerationSize) old_ = std::exchange(young_, {});
    young_.emplace(stage_key, std::move(stage));
  }

 private:
  using Generation = std::unordered_map<StageKey, std::shared_ptr<const SealedStage>, StageKeyHash>;
  static constexpr std::size_t kGenerationSize = 256;

  ForkSafeMutex mutex_;
  Generation young_;
  Generation old_;
};

}  // namespace

std::shared_ptr<const SealedStage> stage_for(const StageKey& stage_key) {
  static auto* const cache = new StageCache;
  if (auto stage = cache->find(stage_key)) return stage;
  auto stage = std::make_shared<const SealedStage>(inline_kernels(stage_key));
  cache->add(stage_key, stage);
  return stage;
}

}  // namespace pararuby::graph
