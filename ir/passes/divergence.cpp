#include "ir/passes/divergence.h"

#include <algorithm>
#include <unordered_set>

#include "ir/builder.h"
#include "ir/opcodes.h"

namespace pararuby::ir {
namespace {

bool is_loop(const Statement& statement) { return statement.opcode() == v1::OPCODE_LOOP; }

bool is_uneven(const Statement& statement) {
  return is_loop(statement) && statement.scopes[0].loses_lanes;
}

// Batches add half to the compiler's time, and crowd the registers of a tight loop. They pay in a
// search, which some lanes leave far sooner than others, and where each turn is dear.
bool is_worth_regrouping(const Statement& loop, const Tree& tree) {
  int ways_out = 0;
  bool is_dear = false;
  for_each_statement(loop.scopes[0], [&](const Statement& statement) {
    const v1::Opcode opcode = statement.opcode();
    if (opcode == v1::OPCODE_BREAK && statement.target < loop.scopes[0].label &&
        statement.resume > loop.scopes[0].label) {
      ++ways_out;
    }
    if (opcode == v1::OPCODE_MODULO || opcode == v1::OPCODE_MULTIPLY_MODULO ||
        opcode == v1::OPCODE_MATH) {
      is_dear = is_dear || tree.varying[statement.instruction->results(0)];
    }
  });
  return ways_out > 1 || is_dear;
}

bool has_nested_loops(const Tree& tree) {
  bool found = false;
  for_each_statement(tree.body, [&](const Statement& outer) {
    found = found || (is_loop(outer) && has_loop(outer.scopes[0]));
  });
  return found;
}

// A chase such as a binary search is not one: there lanes overlap each other's waits for memory.
bool is_walk(const Statement& loop, const Tree& tree) {
  // What the arithmetic may cost for each gather, before vectors make up for the gathers.
  constexpr std::int64_t kCostPerGather = 14;
  const auto& carried = loop.instruction->results();
  std::unordered_set<std::uint32_t> counters;
  std::vector<std::uint32_t> indices;
  for_each_statement(loop.scopes[0], [&](const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    // A load that follows a scatter waits for all of its lanes, so that counts as two.
    const int weight =
        opcode == v1::OPCODE_SCRATCH_STORE ? 2 : int{opcode == v1::OPCODE_SCRATCH_LOAD};
    if (weight > 0 && tree.varying[instruction.operands(0)]) {
      indices.insert(indices.end(), weight, instruction.operands(0));
    }
    if (instruction.results().empty() || !tree.varying[instruction.results(0)]) return;
    if ((opcode == v1::OPCODE_LOAD && !statement.row) || opcode == v1::OPCODE_WINDOW_LOAD) {
      indices.push_back(instruction.operands(0));
    } else if ((opcode == v1::OPCODE_ADD || opcode == v1::OPCODE_WRAPPING_ADD) &&
               statement.operand_ranges[1] == Interval{1, 1} &&
               std::find(carried.begin(), carried.end(), instruction.operands(0)) !=
                   carried.end()) {
      counters.insert(instruction.operands(0));
    }
  });
  return indices.size() > 1 && loop.scopes[0].cost <= kCostPerGather * std::ssize(indices) &&
         std::any_of(indices.begin(), indices.end(),
                     [&](std::uint32_t index) { return counters.contains(index); });
}

// As Array.new does.
bool only_fills(const Statement& loop, const Tree& tree) {
  bool has_vector_work = false;
  for_each_statement(loop.scopes[0], [&](const Statement& statement) {
    for (const std::uint32_t result : statement.instruction->results()) {
      has_vector_work = has_vector_work || tree.varying[result];
    }
  });
  return !has_vector_work;
}

}  // namespace

bool walks_own_runs(const Tree& tree) {
  if (has_nested_loops(tree)) return false;
  int walks = 0;
  int others = 0;
  for_each_statement(tree.body, [&](const Statement& statement) {
    if (!is_loop(statement) || only_fills(statement, tree)) return;
    ++(is_uneven(statement) && is_walk(statement, tree) ? walks : others);
  });
  return walks > 0 && others == 0;
}

bool should_set_aside(const Tree& tree) {
  bool gains = false;
  for_each_statement(tree.body, [&](const Statement& statement) {
    gains = gains || (is_uneven(statement) && is_worth_regrouping(statement, tree));
  });
  return gains && tree.body.statements.back().opcode() == v1::OPCODE_RETURN &&
         !has_nested_loops(tree);
}

// The whole body goes into a BLOCK, which each loop may leave at its top.
WithWayOut with_way_out(const Tree& tree) {
  const v1::Function& original = *tree.function;
  WithWayOut result{original, {}};
  v1::Function& function = result.function;
  function.clear_body();
  function.add_results(v1::TYPE_BOOL);
  std::vector<v1::Type> types;
  std::vector<std::uint32_t> voids;
  for (const int type : function.results()) {
    types.push_back(static_cast<v1::Type>(type));
    voids.push_back(add_constant(function, types.back(), type == v1::TYPE_BOOL ? 1 : 0));
  }
  const std::uint32_t finished = add_constant(function, v1::TYPE_BOOL, 0);
  const std::vector<std::uint32_t> results = add_instruction(function, v1::OPCODE_BLOCK, types);

  std::vector<v1::Opcode> open;
  for (int position = 0; position + 1 < original.body_size(); ++position) {
    const v1::Opcode opcode = original.body(position).opcode();
    *function.add_body() = original.body(position);
    result.origins.resize(function.body_size(), position);
    if (opens_scope(opcode)) open.push_back(opcode);
    if (opcode == v1::OPCODE_END) open.pop_back();
    if (opcode != v1::OPCODE_LOOP) continue;
    add_instruction(function, v1::OPCODE_IF, {},
                    add_instruction(function, v1::OPCODE_IN_BAND, {v1::TYPE_BOOL}, {}, kSetsAside));
    add_instruction(function, v1::OPCODE_BREAK, {}, voids,
                    std::count(open.begin(), open.end(), v1::OPCODE_BLOCK));
    add_instruction(function, v1::OPCODE_END);
  }
  const auto& returned = original.body().rbegin()->operands();
  std::vector<std::uint32_t> given(returned.begin(), returned.end());
  given.push_back(finished);
  add_instruction(function, v1::OPCODE_BREAK, {}, given);
  add_instruction(function, v1::OPCODE_END);
  add_instruction(function, v1::OPCODE_RETURN, {}, results);
  return result;
}

}  // namespace pararuby::ir
