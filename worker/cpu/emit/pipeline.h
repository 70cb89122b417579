// Takes a stage through the passes for a CPU, and schedules what they give.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/passes/pipeline.h"
#include "worker/cpu/emit/schedule.h"

namespace pararuby::cpu {

struct Version {
  ir::Pipeline passes;
  Schedule schedule;
};

struct LoweredStage {
  // The IR after each pass, and the schedules.
  [[nodiscard]] std::string listing() const;

  Version general;  // of `element`, for any group
  // A speculative version of `element`, for runs of groups in one row or in a stencil's interior.
  // It goes ahead of the sink. Where it faults it gives up, and the general version takes over.
  std::optional<Version> fast;
  std::vector<ir::Interval> leaves;  // the ranges of the results of `element`
  ir::Pipeline combine;              // or a fold's step, which has one lane
  ir::Pipeline finish;
  std::optional<ir::Pipeline> fast_step;  // a speculative version of a fold's step
  GroupLayout layout;
};

// For vectors of so many 64-bit lanes. The stage must outlive the result.
LoweredStage lower(const v1::Stage& stage, int lanes);

// One function after the passes that all of them get.
ir::Pipeline optimise(const v1::Stage& stage, Role role, ir::Lanes lanes,
                      std::vector<ir::Interval> arguments = {});

}  // namespace pararuby::cpu
