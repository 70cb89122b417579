#include <algorithm>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/analysis/analyses.h"

namespace pararuby::ir {
namespace {

// Each pass may carry a finding only once round a loop. After this many, assume the worst.
constexpr int kMostUniformityPasses = 32;

// Lanes that part ways wait for each other at the end of a scope: of an IF's arm, or of the BLOCK
// that they left. A LOOP never holds any, so all lanes at its top have come round equally often,
// and what it carries is uniform if its sources are.
class UniformityAnalysis {
 public:
  explicit UniformityAnalysis(Tree& tree) : tree_(tree) {}

  void run() {
    for (int pass = 0; pass == 0 || std::exchange(changed_, false); ++pass) {
      pessimistic_ = pass >= kMostUniformityPasses;
      visit_scope(tree_.body, nullptr, false);
    }
  }

 private:
  struct OpenScope {
    Scope* scope;
    const v1::Instruction* opener;
    bool has_waiting_lanes;
  };

  void visit_scope(Scope& scope, const v1::Instruction* opener, bool has_waiting_lanes) {
    open_.push_back({&scope, opener, has_waiting_lanes});
    scope.resume_at_start = resume();
    for (Statement& statement : scope.statements) visit(statement);
    scope.resume_at_end = resume();
    open_.pop_back();
  }

  [[nodiscard]] Label resume() const {
    const auto found = std::find_if(open_.rbegin(), open_.rend(),
                                    [](const OpenScope& open) { return open.has_waiting_lanes; });
    return found == open_.rend() ? kNoLabel : found->scope->label;
  }

  void visit(Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    statement.resume = resume();
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
        return visit_block(statement);
      case v1::OPCODE_LOOP:
        return visit_loop(statement);
      case v1::OPCODE_IF: {
        const bool parts = tree_.varying[instruction.operands(0)];
        visit_scope(statement.scopes[0], &instruction, parts);
        return visit_scope(statement.scopes[1], &instruction,
                           parts && statement.scopes[0].falls_through);
      }
      case v1::OPCODE_BREAK:
        return visit_break(statement);
      case v1::OPCODE_ARGUMENT:
      case v1::OPCODE_INDEX:
      case v1::OPCODE_INPUT:
      case v1::OPCODE_LANE:
      case v1::OPCODE_NEIGHBOUR:
      case v1::OPCODE_STRIDED_LOAD:
      case v1::OPCODE_STRIDED_WINDOW_LOAD:
      case v1::OPCODE_SCRATCH_LOAD:
        tree_.varying[instruction.results(0)] = true;
        return;
      default:
        if (instruction.results().empty() || statement.is_constant) return;
        for (const std::uint32_t value : instruction.operands()) {
          if (tree_.varying[value]) tree_.varying[instruction.results(0)] = true;
        }
    }
  }

  void visit_block(Statement& block) {
    Scope& body = block.scopes[0];
    body.gathers_lanes = body.gathers_lanes || pessimistic_;
    visit_scope(body, block.instruction, pessimistic_ || filled_by_loops_.contains(body.label));
  }

  void visit_loop(Statement& loop) {
    const v1::Instruction& instruction = *loop.instruction;
    for (int i = 0; i < instruction.results_size(); ++i) {
      if (pessimistic_ || tree_.varying[instruction.operands(i)]) {
        tree_.varying[instruction.results(i)] = true;
      }
    }
    visit_scope(loop.scopes[0], &instruction, false);
    const v1::Instruction& end = *loop.scopes[0].end;
    for (int i = 0; i < end.operands_size(); ++i) {
      if (tree_.varying[end.operands(i)] && !tree_.varying[instruction.results(i)]) {
        tree_.varying[instruction.results(i)] = true;
        changed_ = true;
      }
    }
  }

  void visit_break(Statement& statement) {
    auto block = open_.rbegin();
    bool in_loop = false;
    for (; block->scope->label != statement.target; ++block) {
      if (block->scope->label > statement.resume) continue;
      block->scope->loses_lanes = true;
      in_loop = in_loop || block->opener->opcode() == v1::OPCODE_LOOP;
    }

    statement.merges = block->has_waiting_lanes;
    for (int i = 0; i < statement.instruction->operands_size(); ++i) {
      if (statement.merges || tree_.varying[statement.instruction->operands(i)]) {
        tree_.varying[block->opener->results(i)] = true;
      }
    }
    if (!statement.parks()) return;

    block->has_waiting_lanes = true;
    block->scope->gathers_lanes = true;
    if (in_loop && !pessimistic_ && filled_by_loops_.insert(statement.target).second) {
      changed_ = true;
    }
  }

  Tree& tree_;
  std::vector<OpenScope> open_;
  // BLOCKs where lanes may be waiting since an earlier turn of a loop inside.
  std::unordered_set<Label> filled_by_loops_;
  bool changed_ = false;
  bool pessimistic_ = false;
};

}  // namespace

void analyse_uniformity(Tree& tree, bool one_lane) {
  tree.varying.assign(tree.function->values_size(), false);
  if (!one_lane) UniformityAnalysis(tree).run();
}

}  // namespace pararuby::ir
