#include "ir/analysis/counted_loops.h"

#include <algorithm>
#include <map>
#include <set>

namespace pararuby::ir {
namespace {

class CountingFinder {
 public:
  CountingFinder(const Statement& loop, const Tree& tree, int carried)
      : tree_(tree),
        counting_{loop.instruction->results(carried), loop.instruction->operands(carried)} {
    if (!loop.operand_ranges.empty()) counting_.starts = loop.operand_ranges[carried];
    for (const std::uint32_t value : loop.instruction->results()) makers_[value] = &loop;
  }

  std::optional<Counting> find(const Scope& body, std::uint32_t next) {
    visit(body, false);
    return is_step(next) ? std::optional(std::move(counting_)) : std::nullopt;
  }

 private:
  void visit(const Scope& scope, bool is_tested) {
    for (const Statement& statement : scope.statements) {
      const v1::Instruction& instruction = *statement.instruction;
      for (const std::uint32_t result : instruction.results()) makers_[result] = &statement;
      if (statement.opcode() == v1::OPCODE_IF) {
        is_tested = visit_arms(statement, is_tested);
      } else if (statement.opcode() == v1::OPCODE_BLOCK) {
        blocks_[statement.scopes[0].label] = &instruction;
        visit(statement.scopes[0], is_tested);
      } else if (statement.opcode() == v1::OPCODE_LOOP) {
        visit(statement.scopes[0], is_tested);
      } else if (statement.opcode() == v1::OPCODE_BREAK && blocks_.contains(statement.target)) {
        for (int i = 0; i < instruction.operands_size(); ++i) {
          sources_[blocks_[statement.target]->results(i)].push_back(instruction.operands(i));
        }
      } else {
        counting_.statements.emplace_back(&statement, is_tested);
        if (is_tested && adds_one(statement)) steps_.insert(instruction.results(0));
      }
    }
  }

  // Returns whether the counter has passed its test afterwards.
  bool visit_arms(const Statement& statement, bool is_tested) {
    const std::optional<bool> passes = take_test(statement.instruction->operands(0));
    bool stays_tested = true;
    for (const int arm : {0, 1}) {
      const bool is_then = (arm == 1) == statement.else_first;
      const bool is_arm_tested = is_tested || passes == is_then;
      visit(statement.scopes[arm], is_arm_tested);
      if (statement.scopes[arm].falls_through && !is_arm_tested) stays_tested = false;
    }
    return stays_tested;
  }

  // For the first condition that compares the counter with an end: its value while that is ahead.
  std::optional<bool> take_test(std::uint32_t condition) {
    const auto maker = makers_.find(condition);
    if (has_end_ || maker == makers_.end() || maker->second->is_constant) return std::nullopt;
    const v1::Opcode opcode = maker->second->opcode();
    if (opcode != v1::OPCODE_LESS && opcode != v1::OPCODE_LESS_EQUAL) return std::nullopt;
    const auto& operands = maker->second->instruction->operands();
    const bool is_left = operands[0] == counting_.counter;
    const std::uint32_t end = operands[is_left ? 1 : 0];
    if (operands[is_left ? 0 : 1] != counting_.counter || makers_.contains(end) ||
        tree_.varying[end]) {
      return std::nullopt;
    }
    has_end_ = true;
    counting_.end = end;
    const std::vector<Interval>& ranges = maker->second->operand_ranges;
    if (ranges.size() == 2) counting_.ends = ranges[is_left ? 1 : 0];
    counting_.includes_end = is_left == (opcode == v1::OPCODE_LESS_EQUAL);
    return is_left;
  }

  [[nodiscard]] bool adds_one(const Statement& statement) const {
    return (statement.opcode() == v1::OPCODE_ADD ||
            statement.opcode() == v1::OPCODE_WRAPPING_ADD) &&
           statement.instruction->operands(0) == counting_.counter &&
           statement.operand_ranges[1] == Interval{1, 1};
  }

  // Whether the value is the counter plus one on every path.
  [[nodiscard]] bool is_step(std::uint32_t value) const {
    std::set<std::uint32_t> seen;
    for (std::vector waiting{value}; !waiting.empty();) {
      const std::uint32_t next = waiting.back();
      waiting.pop_back();
      if (steps_.contains(next) || !seen.insert(next).second) continue;
      const auto found = sources_.find(next);
      if (found == sources_.end()) return false;
      waiting.insert(waiting.end(), found->second.begin(), found->second.end());
    }
    return true;
  }

  const Tree& tree_;
  Counting counting_;
  bool has_end_ = false;
  // Of what is inside the loop.
  std::map<std::uint32_t, const Statement*> makers_;
  std::map<Label, const v1::Instruction*> blocks_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> sources_;  // of a BLOCK's result
  std::set<std::uint32_t> steps_;
};

}  // namespace

std::optional<Counting> counting_of(const Statement& loop, const Tree& tree) {
  constexpr int kMostCandidates = 16;  // each takes a walk over the loop
  const Scope& body = loop.scopes[0];
  for (int i = 0, tried = 0; i < body.end->operands_size() && tried < kMostCandidates; ++i) {
    const std::uint32_t value = loop.instruction->results(i);
    if (tree.varying[value] || tree.type_of(value) != v1::TYPE_INTEGER) continue;
    std::optional<Counting> found = CountingFinder(loop, tree, i).find(body, body.end->operands(i));
    if (found) return found;
    ++tried;
  }
  return std::nullopt;
}

}  // namespace pararuby::ir
