#include "ext/pararuby/graph/plan/prepared_plan.h"

#include <algorithm>
#include <utility>

#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "support/lru_cache.h"

namespace pararuby::graph {
namespace {

struct OutlineHash {
  std::size_t operator()(const Outline::Key& key) const {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(key.data()), key.size() * sizeof key.front()});
  }
};

struct PlanCache {
  static constexpr std::size_t kMostPlans = 4096;
  static constexpr std::size_t kMostStages = 8192;

  static PlanCache& only() {
    static auto* const cache = new PlanCache;
    return *cache;
  }

  ForkSafeMutex mutex;
  LruCache<Outline::Key, std::shared_ptr<const PreparedPlan>, OutlineHash> plans{kMostPlans,
                                                                                 kMostStages};
};

std::int64_t offset_of(const Outline& outline, std::optional<std::size_t> view) {
  return view ? std::get<View>(outline[*view].recipe->operation).offset : 0;
}

PreparedPlan without_data(const Plan& plan, Outline& outline) {
  std::vector<PreparedPlan::Stage> stages;
  stages.reserve(plan.stages.size());
  for (const Plan::Stage& stage : plan.stages) {
    PreparedPlan::Stage& own = stages.emplace_back(
        PreparedPlan::Stage{outline.number_of(stage.node), stage.reason, stage.is_kept});
    // A barrier runs passes of its own.
    if (stage.fusion && primitive_of(stage.node->state()) == nullptr) {
      own.pass.emplace(*stage.fusion, outline);
      own.has_folds = !folds_to_keep(*stage.fusion, false).empty();
    }
    for (const std::uint64_t serial : stage.ending_buffers) {
      own.ending_buffers.push_back(outline.number_of_serial(serial).value());
    }
  }
  PreparedPlan prepared{std::move(stages), {plan.last, outline}};
  if (prepared.stages.empty()) return prepared;

  std::vector<bool> is_needed_later(outline.size());
  prepared.last.each_node([&](std::size_t node) { is_needed_later[node] = true; });
  for (auto stage = prepared.stages.rbegin(); stage != prepared.stages.rend(); ++stage) {
    const auto mention = [&](std::size_t node) {
      if (!is_needed_later[node]) stage->last_mentions.push_back(node);
      is_needed_later[node] = true;
    };
    mention(stage->node);
    std::ranges::for_each(stage->ending_buffers, mention);
    if (stage->pass) stage->pass->each_node(mention);
  }
  return prepared;
}

}  // namespace

PreparedPass::PreparedPass(const Fusion& fusion, Outline& outline)
    : root_(outline.number_of(fusion.root())), pass_(fusion.pass()) {
  const auto take = [&](const Fusion::Bindings::Read& read,
                        std::shared_ptr<cluster::Column>& column) {
    const std::shared_ptr<const Stored> stored = column ? read.node->stored() : nullptr;
    column = nullptr;
    return Read{outline.number_of(read.node), read.column, outline.number_of(read.view),
                stored && stored->faults};
  };
  const Fusion::Bindings& bindings = fusion.bindings();
  for (const auto& read : bindings.inputs) {
    cluster::Pass::Input& input = pass_.inputs[inputs_.size()];
    input.shift -= offset_of(outline, inputs_.emplace_back(take(read, input.column)).view);
  }
  for (const auto& read : bindings.windows) {
    cluster::Pass::Window& window = pass_.windows[windows_.size()];
    window.move(-offset_of(outline, windows_.emplace_back(take(read, window.column)).view));
  }
  for (const auto& read : bindings.tables)
    tables_.push_back(take(read, pass_.tables[tables_.size()]));
  for (const auto& [recipe, parameter] : bindings.numbers) {
    if (const auto node = outline.number_of(recipe)) numbers_.push_back({*node, parameter});
  }
  // Each consumer is among the uses, and before what it consumes.
  for (const Fusion::Use& use : fusion.uses()) {
    uses_.push_back(
        {outline.number_of(use.node), outline.number_of_serial(use.consumer), use.count});
  }
}

bool PreparedPass::bind(const Outline& outline, const Buffers& buffers, cluster::Pass& pass) const {
  pass = pass_;
  const auto give = [&](const Read& read, std::shared_ptr<cluster::Column>& column) {
    const std::shared_ptr<const Stored> stored = state_of(*outline[read.node].node, buffers).stored;
    if (!stored || (stored->faults != nullptr) != read.has_faults) return false;
    column = stored->column(read.column);
    return true;
  };
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!give(inputs_[i], pass.inputs[i].column)) return false;
    pass.inputs[i].shift += offset_of(outline, inputs_[i].view);
  }
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    cluster::Pass::Window& window = pass.windows[i];
    if (!give(windows_[i], window.column) ||
        is_better_whole(*window.column, window.high - window.low)) {
      return false;
    }
    window.move(offset_of(outline, windows_[i].view));
  }
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    if (!give(tables_[i], pass.tables[i])) return false;
  }
  for (const auto& [node, parameter] : numbers_) {
    if (const Call* const block = outline[node].recipe->block()) {
      std::ranges::copy(block->parameters, &pass.parameters[parameter]);
    } else {
      pass.parameters[parameter] = offset_of(outline, node);
    }
  }
  return true;
}

void PreparedPass::count_uses(const Outline& outline) const {
  for (const auto& [node, consumer, count] : uses_) {
    outline[node].node->add_usage(consumer ? outline[*consumer].node->serial() : Usage::kRuby,
                                  count);
  }
}

void PreparedPass::each_node(FunctionRef<void(std::size_t)> mention) const {
  mention(root_);
  for (const auto* reads : {&inputs_, &windows_, &tables_}) {
    for (const Read& read : *reads) mention(read.node);
  }
  for (const Numbers& numbers : numbers_) mention(numbers.node);
  for (const Use& use : uses_) mention(use.node);
}

std::shared_ptr<const PreparedPlan> prepare(const Goal& goal, Outline& outline,
                                            const Settled& settled, bool count_uses,
                                            const CallContext& caller) {
  PlanCache& cache = PlanCache::only();
  if (outline.key() != nullptr) {
    const std::lock_guard lock(cache.mutex);
    if (const auto* const known = cache.plans.find(*outline.key())) return *known;
  }
  auto prepared = std::make_shared<const PreparedPlan>(
      without_data(plan(goal, settled, count_uses, caller), outline));
  if (outline.key() != nullptr && outline.is_current()) {
    const std::lock_guard lock(cache.mutex);
    cache.plans.add(*outline.key(), prepared, prepared->stages.size() + 1);
  }
  return prepared;
}

}  // namespace pararuby::graph
