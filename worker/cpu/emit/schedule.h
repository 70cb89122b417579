// Chooses how many elements a CPU computes side by side, and in what lanes.
#pragma once

#include <array>

#include "ir/tree.h"
#include "worker/cpu/emit/program.h"

namespace pararuby::cpu {

// What becomes of lanes that go different ways. See also ir/passes/divergence.cpp.
enum class Divergence {
  kMasks,       // all go through each arm, but for a costly one that none of them takes
  kEveryArm,    // all go through each arm, without asking
  kRegrouping,  // the last few in a loop are set aside, to start again beside others like them
  kLaneByLane,  // one element after another
};

// How a group computes a function. The emitter only prints this.
struct Schedule {
  emit::GroupShape shape;
  Divergence divergence = Divergence::kMasks;
};

bool is_stencil(const v1::Stage& stage);

// The bits of a lane for the general version of `element`, and for one that takes runs.
int lane_bits_in_general(const v1::Stage& stage, const ir::Tree& element);
int lane_bits_in_run(const v1::Stage& stage, const ir::Tree& element, int lanes);

// The sink's groups. The trees are those of the stage's functions_of.
GroupLayout choose_layout(const v1::Stage& stage, const std::array<const ir::Tree*, 3>& trees,
                          int lanes, int lane_bits, bool has_runs);

Schedule schedule_run(const v1::Stage& stage, const ir::Tree& element, emit::GroupShape group);

}  // namespace pararuby::cpu
