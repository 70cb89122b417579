#include "worker/cpu/emit/pipeline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/analysis/analyses.h"
#include "ir/passes/passes.h"

namespace pararuby::cpu {
namespace {

using ir::Pipeline;

// In instructions. The compiler's time grows with them. A stencil's interior has room for 7 x 7
// weights, since its offsets are fixed only once its loops are unrolled.
constexpr int kMostUnrolled = 100;
constexpr int kMostUnrolledInInterior = 1300;
// Each takes 4 to 8 KiB of the stack.
constexpr int kMostColumnsAhead = 8;
constexpr int kMostColumnsInBatch = 4;

// Runs the passes on a copy, and keeps that only if they return true.
template <class Passes>
bool attempt(Pipeline& function, const Passes& passes) {
  Pipeline trial = function;
  if (!passes(trial)) return false;
  function = std::move(trial);
  return true;
}

// A loop's test of its first turn and its last may cost the function its narrow lanes.
template <class LaneBits>
void version_loops(Pipeline& function, const LaneBits& lane_bits) {
  attempt(function, [&](Pipeline& trial) {
    return trial.run(v1::PASS_LOOP_VERSIONING, ir::version_loops) &&
           lane_bits(trial) <= lane_bits(function);
  });
}

std::optional<Pipeline> speculate(const v1::Stage& stage, const Pipeline& element, int lanes) {
  if (stage.element().results_size() > kMostColumnsAhead) return std::nullopt;
  const auto lane_bits = [&](const Pipeline& of) {
    return lane_bits_in_run(stage, of.tree(), lanes);
  };
  Pipeline fast = element.fork("fast");

  const bool is_interior = fast.run(v1::PASS_ASSUME_INTERIOR, ir::assume_interior);
  if (is_interior) {
    fast.run(v1::PASS_UNROLLING, ir::unroll_loops, kMostUnrolledInInterior);
    fast.clean_up();
  }
  // A function that fits narrow lanes has no gather to save. Strides may also show that a loop is
  // not uneven after all.
  const bool is_strided =
      lane_bits(fast) == 64 && attempt(fast, [](Pipeline& trial) {
        if (!trial.run(v1::PASS_SCALARISE_ADDRESSES, ir::scalarise_addresses)) return false;
        trial.clean_up();
        return !ir::walks_own_runs(trial.tree()) && !ir::should_set_aside(trial.tree());
      });
  if (!is_interior && !is_strided) return std::nullopt;
  // Captured weights and thresholds could be anything, but seldom are. This takes the loosest
  // bounds on them that give narrow lanes.
  for (const std::int64_t bound : {1L << 30, 1L << 22, 1L << 18, 1L << 15}) {
    if (!is_interior || lane_bits(fast) < 64) break;
    attempt(fast, [&](Pipeline& trial) {
      return trial.run(v1::PASS_ASSUME_SMALL, ir::assume_small, ir::Interval{-bound, bound}) &&
             lane_bits(trial) < 64;
    });
  }
  fast.run(v1::PASS_HOISTING, ir::hoist_out_of_run);
  version_loops(fast, lane_bits);
  return ir::has_uniform_strides(fast.tree()) ? std::optional(std::move(fast)) : std::nullopt;
}

// A stencil's lanes must stay side by side, and narrow ones are too many to regroup.
Version generalise(const v1::Stage& stage, Pipeline element, emit::GroupShape shape) {
  const bool may_part = !shape.is_packed() && !is_stencil(stage);
  if (may_part && ir::walks_own_runs(element.tree())) {
    Pipeline single = optimise(stage, Role::kElement, ir::Lanes::kOne);
    single.run(v1::PASS_LOOP_VERSIONING, ir::version_loops);
    return {std::move(single), {{}, Divergence::kLaneByLane}};
  }
  if (may_part && stage.element().results_size() <= kMostColumnsInBatch &&
      ir::should_set_aside(element.tree()) &&
      element.run(v1::PASS_REGROUPING, ir::allow_regrouping)) {
    return {std::move(element), {shape, Divergence::kRegrouping}};
  }
  version_loops(element, [&](const Pipeline& of) {
    return shape.is_packed() ? lane_bits_in_general(stage, of.tree()) : 64;
  });
  return {std::move(element), {shape}};
}

std::string listing_of(const Version& version) {
  constexpr std::array kDivergences{"with masks", "through every arm", "with regrouping",
                                    "one after another"};
  const emit::GroupShape shape = version.schedule.shape;
  return text(version.passes.listing(), version.passes.title(), " runs in ", shape.parts, " x ",
              shape.lanes, " lanes of ", shape.lane_bits, " bits, ",
              kDivergences.at(static_cast<std::size_t>(version.schedule.divergence)), "\n");
}

}  // namespace

Pipeline optimise(const v1::Stage& stage, Role role, ir::Lanes lanes,
                  std::vector<ir::Interval> arguments) {
  Pipeline function(stage, role, lanes, std::move(arguments));
  if (!is_stencil(stage)) function.run(v1::PASS_UNROLLING, ir::unroll_loops, kMostUnrolled);
  function.clean_up();
  return function;
}

LoweredStage lower(const v1::Stage& stage, int lanes) {
  const Pipeline element = optimise(stage, Role::kElement, ir::Lanes::kMany);
  const Pipeline combine =
      optimise(stage, Role::kCombine, stage.has_fold() ? ir::Lanes::kOne : ir::Lanes::kMany);
  const Pipeline finish = optimise(stage, Role::kFinish, ir::Lanes::kMany);
  const std::optional<Pipeline> fast = speculate(stage, element, lanes);

  const int bits = fast || is_stencil(stage) ? 64 : lane_bits_in_general(stage, element.tree());
  const GroupLayout layout = choose_layout(
      stage, {&element.tree(), &combine.tree(), &finish.tree()}, lanes, bits, fast.has_value());
  const emit::GroupShape shape{lanes * 64 / bits, layout.group.parts * bits / 64, bits};
  LoweredStage lowered{
      .general = fast ? Version{element, {shape}} : generalise(stage, element, shape),
      .fast = std::nullopt,
      .leaves = ir::ranges_of_results(element.tree()),
      .combine = combine,
      .finish = finish,
      .fast_step = std::nullopt,
      .layout = layout};
  lowered.layout.has_batches = lowered.general.schedule.divergence == Divergence::kRegrouping;
  if (fast) lowered.fast = {*fast, schedule_run(stage, fast->tree(), layout.group)};
  if (Pipeline step = combine.fork("fast");
      stage.has_fold() && step.run(v1::PASS_IF_CONVERSION, ir::convert_branches)) {
    lowered.fast_step = std::move(step);
  }
  return lowered;
}

std::string LoweredStage::listing() const {
  return text(listing_of(general), fast ? listing_of(*fast) : "", combine.listing(),
              fast_step ? fast_step->listing() : "", finish.listing());
}

}  // namespace pararuby::cpu
