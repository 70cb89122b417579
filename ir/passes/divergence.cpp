#include <algorithm>
#include <unordered_set>

#include "ir/opcodes.h"
#include "ir/passes/passes.h"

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
  return any_statement(tree.body, [](const Statement& outer) {
    return is_loop(outer) && has_loop(outer.scopes[0]);
  });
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
    if ((opcode == v1::OPCODE_LOAD && !statement.row) || opcode == v1::OPCODE_WINDOW_LOAD ||
        is_strided_load(opcode)) {
      indices.push_back(instruction.operands(0));
    } else if (wrapping_form(opcode) == v1::OPCODE_WRAPPING_ADD &&
               statement.operand_ranges[1] == Interval{1, 1} &&
               std::ranges::count(carried, instruction.operands(0)) > 0) {
      counters.insert(instruction.operands(0));
    }
  });
  return indices.size() > 1 && loop.scopes[0].cost <= kCostPerGather * std::ssize(indices) &&
         std::ranges::any_of(indices, [&](Value index) { return counters.contains(index); });
}

// As Array.new does.
bool only_fills(const Statement& loop, const Tree& tree) {
  return !any_statement(loop.scopes[0], [&](const Statement& statement) {
    return std::ranges::any_of(statement.instruction->results(),
                               [&](Value result) { return tree.varying[result]; });
  });
}

// The whole body goes into a BLOCK, which each loop may leave at its top.
class ExitAdder final : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool rewrite(const Scope& scope) override {
    if (&scope == &tree_.body) return write_body();
    if (scope.opener == v1::OPCODE_LOOP) {
      add(v1::OPCODE_IF, {test(v1::OPCODE_SETS_ASIDE, {})});
      leave(block_, voids_);
      add(v1::OPCODE_END);
    }
    return Rewriter::rewrite(scope);
  }

  bool write_body() {
    function_.add_results(v1::TYPE_BOOL);
    Types types;
    for (const int type : function_.results()) {
      types.push_back(static_cast<v1::Type>(type));
      voids_.push_back(constant(type == v1::TYPE_BOOL ? 1 : 0, types.back()));
    }
    block_ = open_block(types);
    if (const auto results = close_block(block_, Rewriter::rewrite(tree_.body))) {
      add(v1::OPCODE_RETURN, *results);
    }
    return false;
  }

  bool rewrite(const Statement& statement) override {
    if (statement.opcode() != v1::OPCODE_RETURN) return copy(statement);
    Values results = now(statement.instruction->operands());
    results.push_back(constant(0, v1::TYPE_BOOL));
    leave(block_, results);
    return false;
  }

  int block_ = 0;
  Values voids_;
};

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
  const bool gains = any_statement(tree.body, [&](const Statement& statement) {
    return is_uneven(statement) && is_worth_regrouping(statement, tree);
  });
  return gains && tree.body.statements.back().opcode() == v1::OPCODE_RETURN &&
         !has_nested_loops(tree);
}

Rewritten allow_regrouping(const Tree& tree) { return ExitAdder(tree).run(); }

}  // namespace pararuby::ir
