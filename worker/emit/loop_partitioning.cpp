#include "worker/emit/loop_partitioning.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/opcodes.h"
#include "ir/passes/dce.h"
#include "ir/passes/pipeline.h"
#include "ir/passes/unrolling.h"
#include "proto/dtypes.h"
#include "worker/emit/packing.h"

namespace pararuby::emit {
namespace {

// Its result depends on its operands alone, and it is safe to run whatever they are.
bool can_run_early(v1::Opcode opcode) {
  switch (opcode) {
    case v1::OPCODE_CONSTANT:
    case v1::OPCODE_PARAMETER:
    case v1::OPCODE_TABLE_LENGTH:
    case v1::OPCODE_SELECT:
    case v1::OPCODE_NOT:
    case v1::OPCODE_AND:
    case v1::OPCODE_OR:
    case v1::OPCODE_XOR:
    case v1::OPCODE_EQUAL:
    case v1::OPCODE_LESS:
    case v1::OPCODE_LESS_EQUAL:
    case v1::OPCODE_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_WRAPPING_ADD:
    case v1::OPCODE_WRAPPING_SUBTRACT:
    case v1::OPCODE_WRAPPING_MULTIPLY:
      return true;
    default:
      return false;
  }
}

void analyse_interior(Interior& interior, v1::Function function, const v1::Stage& stage) {
  interior.function = std::make_unique<const v1::Function>(std::move(function));
  interior.tree = ir::analyse_for_cpu(*interior.function, stage, false);
  ir::for_each_statement(interior.tree.body,
                         [](ir::Statement& statement) { statement.in_band = true; });
  interior.tree.packed_bits = bits_to_pack(interior.tree, stage);
}

// The function with a fault wherever vector arithmetic meets a uniform integer beyond these bounds.
// Empty if it meets none that could be.
v1::Function assuming_small(const ir::Tree& tree, ir::Interval bounds) {
  std::multimap<int, std::uint32_t> doubtful;  // by position
  ir::for_each_statement(tree.body, [&](const ir::Statement& statement) {
    const v1::Opcode opcode = statement.opcode();
    const bool has_narrow_form =
        ir::is_in(opcode, ir::Family::kLogic, ir::Family::kComparison, ir::Family::kRing) ||
        opcode == v1::OPCODE_DIVIDE || opcode == v1::OPCODE_MODULO;
    if (!has_narrow_form || !tree.varying[statement.instruction->results(0)]) {
      return;
    }
    for (int i = 0; i < statement.instruction->operands_size(); ++i) {
      const std::uint32_t value = statement.instruction->operands(i);
      const ir::Interval range = statement.operand_ranges[i];
      if (!tree.varying[value] && tree.type_of(value) == v1::TYPE_INTEGER && !range.is_constant() &&
          !range.within(bounds)) {
        doubtful.emplace(statement.position, value);
      }
    }
  });
  if (doubtful.empty()) return {};

  v1::Function function = *tree.function;
  function.clear_body();
  const std::uint32_t low = ir::add_constant(function, v1::TYPE_INTEGER, bounds.low);
  const std::uint32_t high = ir::add_constant(function, v1::TYPE_INTEGER, bounds.high);
  const auto fault_if_less = [&](std::uint32_t a, std::uint32_t b) {
    ir::add_instruction(function, v1::OPCODE_CHECK, {},
                        ir::add_instruction(function, v1::OPCODE_LESS, {v1::TYPE_BOOL}, {a, b}));
  };
  for (int position = 0; position < tree.function->body_size(); ++position) {
    for (auto [each, end] = doubtful.equal_range(position); each != end; ++each) {
      fault_if_less(each->second, low);
      fault_if_less(high, each->second);
    }
    *function.add_body() = tree.function->body(position);
  }
  return function;
}

// Captured weights and thresholds could be anything, but seldom are. This takes the loosest bounds
// on them that let the lanes be packed.
void pack_on_trust(Interior& interior, const v1::Stage& stage) {
  for (const int bits : {30, 22, 18, 15}) {
    v1::Function function = assuming_small(interior.tree, {-(1L << bits), 1L << bits});
    if (function.body().empty()) continue;
    Interior trusting;
    analyse_interior(trusting, std::move(function), stage);
    if (trusting.tree.packed_bits == 0) continue;
    interior = std::move(trusting);
    return;
  }
}

ir::Tree fixed_reads_of(const ir::Tree& tree) {
  ir::Tree reads;
  reads.function = tree.function;
  reads.varying = tree.varying;
  std::vector<bool> is_fixed(tree.varying.size());  // by value: the same for all elements
  ir::for_each_statement(tree.body, [&](const ir::Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    if (!statement.scopes.empty() || instruction.results().empty() ||
        !(statement.is_constant ||
          std::all_of(instruction.operands().begin(), instruction.operands().end(),
                      [&](std::uint32_t operand) { return is_fixed[operand]; }))) {
      return;
    }
    const std::uint32_t result = instruction.results(0);
    is_fixed[result] = statement.is_constant ||
                       (can_run_early(statement.opcode()) && !is_float(tree.type_of(result)));
    if (is_fixed[result] || statement.opcode() == v1::OPCODE_NEIGHBOUR) {
      reads.body.statements.push_back(statement);
    }
  });
  ir::eliminate_dead_code(reads);
  return reads;
}

// With no lane active its fault is not raised, so what follows must not depend on that.
bool can_run_for_no_lane(const ir::Statement& statement, const Interior& interior) {
  const v1::Opcode opcode = statement.opcode();
  if (opcode == v1::OPCODE_NEIGHBOUR) {
    return std::ranges::any_of(
        interior.fixed_reads.body.statements,
        [&](const ir::Statement& read) { return read.position == statement.position; });
  }
  if (opcode == v1::OPCODE_FAIL || opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_WINDOW_LOAD) {
    return false;
  }
  const auto& results = statement.instruction->results();
  return results.empty() || !statement.scopes.empty() || statement.is_constant ||
         interior.tree.varying[results[0]] || can_run_early(opcode);
}

// Among so many lanes nearly every arm is taken, and asking costs a mispredicted branch when it is
// not.
void stop_skipping_arms(Interior& interior) {
  constexpr std::int64_t kMostCost = 120;
  ir::Tree& tree = interior.tree;
  bool is_safe = tree.packed_bits != 0 && !tree.has_loops && tree.body.cost <= kMostCost;
  ir::for_each_statement(tree.body, [&](const ir::Statement& statement) {
    is_safe = is_safe && can_run_for_no_lane(statement, interior);
  });
  if (!is_safe) return;
  ir::for_each_statement(tree.body,
                         [](ir::Statement& statement) { statement.needs_lanes = false; });
}

}  // namespace

Interior interior_of(const v1::Stage& stage) {
  ir::Unrolled unrolled = ir::unroll_interior(stage.element());
  Interior interior;
  analyse_interior(interior, std::move(unrolled.function), stage);
  if (interior.tree.packed_bits == 0) pack_on_trust(interior, stage);
  interior.fixed_reads = fixed_reads_of(interior.tree);
  stop_skipping_arms(interior);
  interior.bands = std::move(unrolled.bands);
  return interior;
}

}  // namespace pararuby::emit
