#pragma once

#include <memory>
#include <vector>

#include "ext/pararuby/graph/plan/stage_key.h"
#include "worker/interface/sealed_stage.h"

namespace pararuby::graph {

// The stage that a key stands for. It is built only if no recent key was the same.
std::shared_ptr<const SealedStage> stage_for(const StageKey& stage_key);

// For all later stages of this process, on any worker.
void disable_passes(std::vector<int> passes);
// Changes whenever those do.
std::uint64_t choice_of_passes();

}  // namespace pararuby::graph
