#include "worker/cpu/emit/schedule.h"

#include <algorithm>

#include "ir/effects.h"
#include "proto/dtypes.h"
#include "worker/cpu/emit/dialects.h"
#include "worker/emit/packing.h"

namespace pararuby::cpu {
namespace {

using ir::Tree;

// A row that is shorter than a run's group is left to the general version.
constexpr int kWidestInRows = 16;

// More parts hide more latency, and the compiler takes time for each. Without a loop, the
// processor overlaps much of one group with the next by itself. A tree has its code several times.
int parts_for(int operations, bool has_loops, bool has_tree, std::int64_t scratch_entries) {
  constexpr std::int64_t kMostScratchVectors = 1024;  // about a first-level cache
  const int most_in_straight_code = has_tree ? 24 : 48;
  int parts = 4;
  if (operations > (has_loops ? 100 : most_in_straight_code)) parts = 2;
  if (operations > (has_loops ? 200 : 100)) parts = 1;
  while (parts > 1 && parts * scratch_entries > kMostScratchVectors) parts /= 2;
  return parts;
}

// Packed results that are widened again must have had some work done on them.
int lane_bits(const v1::Stage& stage, const Tree& element, int least) {
  constexpr int kFewestOperations = 8;
  const int bits = emit::narrowest_lane(element, least);
  const auto is_narrow = [&](int dtype) { return static_cast<int>(entry_size(dtype)) * 8 <= bits; };
  const bool gains = element.has_loops || ir::vector_operations(element) >= kFewestOperations ||
                     std::ranges::any_of(stage.store().outputs(), is_narrow);
  return gains ? bits : 64;
}

// With no lane active its fault is not raised, so what follows must not depend on that.
bool can_run_for_no_lane(const ir::Statement& statement, const Tree& tree) {
  const v1::Opcode opcode = statement.opcode();
  if (ir::is_in(opcode, ir::Family::kMemory)) {
    return opcode == v1::OPCODE_NEIGHBOUR && statement.instruction->proven();
  }
  const auto& results = statement.instruction->results();
  return opcode != v1::OPCODE_FAIL &&
         (results.empty() || !statement.scopes.empty() || statement.is_constant ||
          tree.varying[results[0]] || ir::can_run_early(opcode));
}

// Among many lanes nearly every arm is taken, and asking costs a mispredicted branch when it is
// not.
bool should_run_every_arm(const Tree& tree) {
  constexpr std::int64_t kMostCost = 120;
  bool is_safe = !tree.has_loops;
  std::int64_t cost = 0;
  for (const ir::Statement& outer : tree.body.statements) {
    for (const ir::Scope& scope : outer.scopes) {
      cost += scope.cost;
      ir::for_each_statement(scope, [&](const ir::Statement& statement) {
        is_safe = is_safe && can_run_for_no_lane(statement, tree);
      });
    }
  }
  return is_safe && cost <= kMostCost;
}

std::optional<GroupLayout::Tiling> choose_tiling(const Tree& element) {
  const ir::Strides strides = ir::find_strides(element);
  const auto row =
      std::ranges::find_if(strides.row_lengths, [](auto it) { return it.has_value(); });
  if (row == strides.row_lengths.end()) return std::nullopt;
  std::optional<GroupLayout::Tiling> tiling;
  ir::for_each_statement(element.body, [&](const ir::Statement& statement) {
    const v1::Opcode opcode = statement.opcode();
    if (opcode != v1::OPCODE_LOAD && opcode != v1::OPCODE_WINDOW_LOAD) return;
    const std::optional<ir::Stride>& stride = strides.of[statement.instruction->operands(0)];
    if (stride && !stride->parameters.empty())
      tiling = {static_cast<int>(row->value_or(0)), *stride};
  });
  return tiling;
}

}  // namespace

bool is_stencil(const v1::Stage& stage) { return has_opcode(stage.element(), v1::OPCODE_IN_BAND); }

int lane_bits_in_general(const v1::Stage& stage, const Tree& element) {
  return lane_bits(stage, element, stage.has_store() ? 8 : 16);
}

int lane_bits_in_run(const v1::Stage& stage, const Tree& element, int lanes) {
  const bool has_rows = has_opcode(*element.function, v1::OPCODE_ROW);
  return lane_bits(stage, element, has_rows ? lanes * 64 / kWidestInRows : 8);
}

GroupLayout choose_layout(const v1::Stage& stage, const std::array<const Tree*, 3>& trees,
                          int lanes, int lane_bits, bool has_runs) {
  // Beyond this, moving nodes between lanes is a small part of the work.
  constexpr int kMostOperationsInFours = 60;
  const int columns = stage.element().results_size();
  GroupLayout layout;
  int operations = columns;
  std::int64_t entries = 0;
  std::int64_t cost = columns + 1;
  for (const Tree* tree : trees) {
    layout.has_loops = layout.has_loops || tree->has_loops;
    operations += tree->operations;
    entries += scratch_entries(*tree->function);
    cost += tree->body.cost;
  }
  // Most of a stencil's code is for its borders. Its interior is short, and has a few scalar tests
  // for each group, so it gains from wide ones.
  constexpr int kStencilToInterior = 16;
  if (is_stencil(stage) && !layout.has_loops) operations /= kStencilToInterior;

  layout.combines_fours = !is_stencil(stage) && has_tree(stage) && !stage.reduce().any_order() &&
                          !layout.has_loops && entries == 0 && operations <= kMostOperationsInFours;
  int parts =
      layout.combines_fours ? 4 : parts_for(operations, layout.has_loops, has_tree(stage), entries);
  // The narrower the group, the fewer elements are left to the border's code. Scratch memory is
  // laid out for the sink's groups, though, so runs can have no wider ones.
  if (is_stencil(stage) && has_runs && stage.has_store() && entries == 0) parts = 1;
  if (const int ratio = 64 / lane_bits; ratio > 1) {
    // Only a store is cheap to write in eight parts.
    parts = stage.has_store() ? std::min(parts * ratio, 8) : std::max(parts, ratio);
  }
  layout.group = {lanes, parts};
  layout.scratch_words = entries * layout.group.size();
  layout.group_cost = cost * parts;
  // A loop might never end for an element that the order of the indices would not have reached.
  if (stage.has_store() && !layout.has_loops) layout.tiling = choose_tiling(*trees[0]);
  return layout;
}

Schedule schedule_run(const v1::Stage& stage, const Tree& element, emit::GroupShape group) {
  constexpr int kMostVectorOperations = 256;
  const int bits = lane_bits_in_run(stage, element, group.lanes);
  // Wider groups would leave the whole of a short row to the general version.
  emit::GroupShape shape{group.lanes * 64 / bits, std::min(4, bits / 8), bits};
  const int operations = ir::vector_operations(element);
  while (shape.parts > 1 && shape.parts * operations > kMostVectorOperations) shape.parts /= 2;
  if (has_opcode(*element.function, v1::OPCODE_ROW)) {
    shape.parts = std::min(shape.parts, kWidestInRows / shape.lanes);
  }
  if (!element.function->scratch().empty()) shape.parts = std::min(shape.parts, group.parts);
  const bool runs_every_arm = shape.is_packed() && should_run_every_arm(element);
  return {shape, runs_every_arm ? Divergence::kEveryArm : Divergence::kMasks};
}

}  // namespace pararuby::cpu
