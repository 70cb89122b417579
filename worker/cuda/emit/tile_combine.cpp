#include "worker/cuda/emit/tile_combine.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/analysis/analyses.h"
#include "kernels/cuda/call.h"
#include "proto/dtypes.h"
#include "worker/cuda/emit/pipeline.h"
#include "worker/cuda/emit/tuning.h"

namespace pararuby::cuda {
namespace {

using ir::Scope;
using ir::Statement;
using ir::Tree;

constexpr ir::Interval kThirtyTwoBits{-(std::int64_t{1} << 31), (std::int64_t{1} << 31) - 1};

struct Bounded {
  Tree tree;
  std::vector<ir::Interval> nodes;  // by column, of all nodes in the tile
};

Bounded bounded_combine(const v1::Stage& stage, std::vector<ir::Interval> nodes, int levels) {
  const v1::Function& combine = stage.reduce().combine();
  const std::vector<ir::Interval> children =
      ir::ranges_of_children(combine, stage, nodes, levels - 1);
  Tree tree = optimise(stage, Role::kCombine, children).tree();
  const std::vector<ir::Interval> parents = ir::ranges_of_results(tree);
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = children[i].joined(parents[i]);
  return {std::move(tree), std::move(nodes)};
}

template <class Test>
bool all_integers(const v1::Stage& stage, const std::vector<ir::Interval>& columns,
                  const Test& test) {
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (stage.element().results(i) == v1::TYPE_INTEGER && !test(columns[i])) return false;
  }
  return true;
}

std::int64_t bytes_loaded(const v1::Stage& stage) {
  return static_cast<std::int64_t>(record_bytes(stage.inputs()));
}

// With two versions of a tile to schedule, the assembler takes twice the registers that it needs.
int least_blocks(const v1::Stage& stage, int levels) {
  const std::int64_t in_flight = bytes_loaded(stage) << (levels - kernels::kWarpLevel);
  const bool is_light = stage.element().results_size() <= PARARUBY_TUNED(kMostLightColumns) &&
                        in_flight <= PARARUBY_TUNED(kMostBytesInFlight) / 2;
  return is_light ? PARARUBY_TUNED(kLeastLightBlocks) : 1;
}

// A third copy of the tile's code is not worth compiling if memory sets the pace anyway.
bool is_compute_bound(const v1::Stage& stage, const Tree& combine) {
  return combine.body.cost * PARARUBY_TUNED(kBytesPerCombineCost) > bytes_loaded(stage);
}

// These are written as comparisons, as logic or as calls, none of which depends on its operands'
// width.
bool takes_ints(v1::Opcode opcode) {
  constexpr std::array kOpcodes{v1::OPCODE_RETURN,
                                v1::OPCODE_BREAK,
                                v1::OPCODE_SELECT,
                                v1::OPCODE_AND,
                                v1::OPCODE_OR,
                                v1::OPCODE_XOR,
                                v1::OPCODE_EQUAL,
                                v1::OPCODE_LESS,
                                v1::OPCODE_LESS_EQUAL,
                                v1::OPCODE_ADD,
                                v1::OPCODE_SUBTRACT,
                                v1::OPCODE_MULTIPLY,
                                v1::OPCODE_MULTIPLY_MODULO};
  return std::ranges::find(kOpcodes, opcode) != kOpcodes.end();
}

void note_uses(const Scope& scope, std::vector<bool>& narrow) {
  for (const Statement& statement : scope.statements) {
    for (int i = 0; i < statement.instruction->operands_size(); ++i) {
      const bool fits =
          takes_ints(statement.opcode()) && statement.operand_ranges[i].within(kThirtyTwoBits);
      if (!fits) narrow[statement.instruction->operands(i)] = false;
    }
    for (const Scope& inner : statement.scopes) note_uses(inner, narrow);
  }
  if (scope.end == nullptr) return;
  for (const std::uint32_t value : scope.end->operands()) narrow[value] = false;
}

}  // namespace

TileCombines analyse_tile_combines(const v1::Stage& stage, const Tree& element, const Tree& combine,
                                   int levels) {
  // After a fault, unrolled code goes on with values that are outside these bounds.
  if (!stage.has_reduce() || !is_harmless_after_fault(combine)) return {};
  const std::vector<ir::Interval> leaves = ir::ranges_of_results(element);
  const auto fit = [&](const std::vector<ir::Interval>& nodes) {
    return all_integers(stage, nodes,
                        [](ir::Interval range) { return range.within(kThirtyTwoBits); });
  };

  TileCombines combines;
  Bounded any = bounded_combine(stage, leaves, levels);
  if (!all_integers(stage, any.nodes, [](ir::Interval range) { return range == ir::Interval{}; })) {
    combines.bounded = std::move(any.tree);
  }
  if (fit(any.nodes) || stage.reduce().any_order() || !is_compute_bound(stage, combine)) {
    return combines;
  }
  for (int bits = 30; bits >= PARARUBY_TUNED(kFewestSmallBits); --bits) {
    const ir::Interval bound{-(std::int64_t{1} << bits), (std::int64_t{1} << bits) - 1};
    std::vector<ir::Interval> small = leaves;
    std::vector<int> tested;
    for (int i = 0; i < std::ssize(small); ++i) {
      if (stage.element().results(i) != v1::TYPE_INTEGER || small[i].within(bound)) continue;
      small[i] = small[i].limited_to(bound);
      tested.push_back(i);
    }
    Bounded guess = bounded_combine(stage, small, levels);
    if (!fit(guess.nodes)) continue;
    combines.small = {std::move(guess.tree), bits, std::move(tested), least_blocks(stage, levels)};
    break;
  }
  return combines;
}

bool is_harmless_after_fault(const Tree& tree) {
  return std::ranges::none_of(tree.function->body(), [](const v1::Instruction& instruction) {
    const v1::Opcode opcode = instruction.opcode();
    return opcode == v1::OPCODE_LOOP || opcode == v1::OPCODE_LOAD ||
           opcode == v1::OPCODE_WINDOW_LOAD || opcode == v1::OPCODE_NEIGHBOUR ||
           opcode == v1::OPCODE_SCRATCH_LOAD || opcode == v1::OPCODE_SCRATCH_STORE;
  });
}

std::vector<bool> narrow_values(const Tree& tree) {
  std::vector<bool> narrow;
  for (const int type : tree.function->values()) narrow.push_back(type == v1::TYPE_INTEGER);
  note_uses(tree.body, narrow);
  return narrow;
}

}  // namespace pararuby::cuda
