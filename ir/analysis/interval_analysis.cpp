#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/analysis/analyses.h"
#include "ir/analysis/known_ranges.h"
#include "ir/effects.h"
#include "ir/limits.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

// Passes over the whole function take the place of a fixed point per loop, which would cost time
// exponential in the nesting. They widen what loops carry until it holds, then narrow it again.
constexpr int kMostWideningPasses = 12;
constexpr int kNarrowingPasses = 2;

class RangeAnalysis {
 public:
  RangeAnalysis(Tree& tree, const v1::Stage& stage, std::span<const Interval> arguments)
      : tree_(tree),
        stage_(stage),
        arguments_(arguments),
        ranges_(*tree.function),
        incoming_(tree.function->values_size()),
        carried_(incoming_.size()) {}

  void run() {
    for (int pass = 0; pass == 0 || std::exchange(widened_, false); ++pass) {
      if (pass == kMostWideningPasses) phase_ = Phase::kGivingUp;
      visit_scope(tree_.body);
    }
    phase_ = Phase::kNarrowing;
    for (int pass = 0; tree_.has_loops && pass < kNarrowingPasses; ++pass) visit_scope(tree_.body);
  }

 private:
  enum class Phase { kWidening, kGivingUp, kNarrowing };

  // What is learnt inside the scope is forgotten at its end.
  void visit_scope(Scope& scope) {
    const std::size_t mark = ranges_.mark();
    for (Statement& statement : scope.statements) visit(statement);
    ranges_.forget(mark);
  }

  void visit(Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    statement.operand_ranges.clear();
    for (const std::uint32_t value : instruction.operands()) {
      statement.operand_ranges.push_back(ranges_[value]);
    }
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
        return visit_block(statement);
      case v1::OPCODE_LOOP:
        return visit_loop(statement);
      case v1::OPCODE_IF:
        return visit_if(statement);
      case v1::OPCODE_BREAK:
        return visit_break(statement);
      case v1::OPCODE_CHECK:
        return ranges_.assume(instruction.operands(0), false);
      default:
        if (!instruction.results().empty()) define(statement);
    }
  }

  void define(Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const std::uint32_t value = instruction.results(0);
    ranges_.define(instruction, range_of(statement, tree_.type_of(value)));

    const v1::Opcode opcode = statement.opcode();
    statement.range = ranges_[value];
    statement.is_constant = statement.range.is_constant() && !instruction.operands().empty() &&
                            only_computes(statement, tree_);
    if (opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_STRIDED_LOAD) {
      const std::int64_t longest = range_of_table_length(stage_).high;
      ranges_.learn(instruction.operands(0), {-longest, longest - 1});
    } else if (opcode == v1::OPCODE_WRAP_INDEX && statement.operand_ranges[1].high > 0) {
      const std::int64_t longest = statement.operand_ranges[1].high;
      ranges_.learn(instruction.operands(0), {-longest, longest - 1});
    } else if (opcode == v1::OPCODE_NEIGHBOUR) {
      statement.in_band = ranges_.is_in_band();
    }
  }

  Interval range_of(const Statement& statement, v1::Type type) {
    if (is_float(type)) return {};
    const std::int64_t immediate = statement.instruction->immediate();
    switch (statement.opcode()) {
      case v1::OPCODE_CONSTANT:
        return {immediate, immediate};
      case v1::OPCODE_INDEX:
      case v1::OPCODE_FIRST_INDEX:
      case v1::OPCODE_ROW:
      case v1::OPCODE_TABLE_LENGTH:
        return range_of_table_length(stage_);
      case v1::OPCODE_LANE:
      case v1::OPCODE_LAST_LANE:
        return {0, kMostLanesInRun - 1};
      case v1::OPCODE_INPUT:
        return range_of_dtype(stage_.inputs(static_cast<int>(immediate)));
      case v1::OPCODE_LOAD:
      case v1::OPCODE_STRIDED_LOAD:
        return range_of_dtype(stage_.tables(static_cast<int>(immediate)));
      case v1::OPCODE_WINDOW_LOAD:
      case v1::OPCODE_STRIDED_WINDOW_LOAD:
      case v1::OPCODE_NEIGHBOUR:
        return range_of_dtype(stage_.windows(static_cast<int>(immediate)));
      case v1::OPCODE_ARGUMENT:
        return range_of_type(type).limited_to(arguments_.empty() ? Interval{}
                                                                 : arguments_[immediate]);
      case v1::OPCODE_PARAMETER:
        return range_of_parameter(stage_, immediate, type);
      case v1::OPCODE_IN_BAND:
      case v1::OPCODE_SETS_ASIDE:
      case v1::OPCODE_SCRATCH_LOAD:
        return range_of_type(type);
      default:
        return ranges_.result_of(*statement.instruction);
    }
  }

  void visit_block(Statement& block) {
    const auto& results = block.instruction->results();
    blocks_[block.scopes[0].label] = block.instruction;
    for (const std::uint32_t value : results) incoming_[value].reset();
    visit_scope(block.scopes[0]);
    for (const std::uint32_t value : results) {
      ranges_[value] = incoming_[value].value_or(ranges_.anything(value));
    }
    note_results(block);
  }

  void note_results(Statement& owner) {
    std::vector<Interval>& noted = owner.scopes[0].result_ranges;
    noted.clear();
    for (const std::uint32_t value : owner.instruction->results()) noted.push_back(ranges_[value]);
  }

  void visit_break(const Statement& statement) {
    const v1::Instruction& block = *blocks_.at(statement.target);
    for (int i = 0; i < block.results_size(); ++i) {
      std::optional<Interval>& incoming = incoming_[block.results(i)];
      const Interval range = statement.operand_ranges[i];
      incoming = range.joined(incoming.value_or(range));
    }
  }

  void visit_loop(Statement& loop) {
    const auto& carried = loop.instruction->results();
    for (int i = 0; i < carried.size(); ++i) {
      ranges_[carried[i]] = enter_loop(carried[i], loop.operand_ranges[i]);
      carried_[carried[i]] = ranges_[carried[i]];
    }
    Scope& body = loop.scopes[0];
    note_results(loop);
    const std::size_t mark = ranges_.mark();
    for (Statement& statement : body.statements) visit(statement);
    for (int i = 0; i < body.end->operands_size(); ++i) {
      repeat_loop(carried[i], ranges_[body.end->operands(i)]);
    }
    ranges_.forget(mark);
  }

  [[nodiscard]] Interval enter_loop(std::uint32_t value, Interval initial) const {
    if (phase_ == Phase::kGivingUp) return ranges_.anything(value);
    const Interval before = carried_[value].value_or(initial);
    if (phase_ == Phase::kWidening) return before.joined(initial);
    return before.limited_to(initial.joined(incoming_[value].value_or(initial)));
  }

  void repeat_loop(std::uint32_t value, Interval next) {
    incoming_[value] = next;
    Interval range = carried_[value].value_or(next);
    if (phase_ != Phase::kWidening || next.within(range)) return;
    const Interval limits = ranges_.anything(value);
    if (next.low < range.low) range.low = next.low >= 0 ? 0 : limits.low;
    if (next.high > range.high) range.high = limits.high;
    carried_[value] = range;
    widened_ = true;
  }

  // If the first arm leaves, what the second learns stays true after the IF.
  void visit_if(Statement& statement) {
    const std::size_t mark = ranges_.mark();
    const std::uint32_t condition = statement.instruction->operands(0);
    ranges_.assume(condition, !statement.else_first);
    visit_scope(statement.scopes[0]);
    ranges_.forget(mark);

    ranges_.assume(condition, statement.else_first);
    for (Statement& inner : statement.scopes[1].statements) visit(inner);
    if (statement.scopes[0].falls_through) ranges_.forget(mark);
  }

  Tree& tree_;
  const v1::Stage& stage_;
  std::span<const Interval> arguments_;
  KnownRanges ranges_;
  std::vector<std::optional<Interval>> incoming_;  // from a BLOCK's BREAKs or a LOOP's END
  std::vector<std::optional<Interval>> carried_;   // at the top of a LOOP
  std::unordered_map<Label, const v1::Instruction*> blocks_;
  Phase phase_ = Phase::kWidening;
  bool widened_ = false;
};

}  // namespace

void analyse_intervals(Tree& tree, const v1::Stage& stage, std::span<const Interval> arguments) {
  RangeAnalysis(tree, stage, arguments).run();
}

std::vector<Interval> ranges_of_results(const Tree& tree) {
  const Statement& last = tree.body.statements.back();
  if (last.opcode() == v1::OPCODE_RETURN) return last.operand_ranges;
  return std::vector<Interval>(tree.function->results_size());
}

std::vector<Interval> ranges_of_children(const v1::Function& combine, const v1::Stage& stage,
                                         std::vector<Interval> leaves, int levels) {
  std::vector<Interval> both = std::move(leaves);
  const std::size_t columns = both.size();
  both.resize(2 * columns);
  std::copy_n(both.begin(), columns, both.begin() + static_cast<std::ptrdiff_t>(columns));
  for (int level = 0; level < levels; ++level) {
    Tree tree = build_tree(combine);
    analyse_intervals(tree, stage, both);
    const std::vector<Interval> parents = ranges_of_results(tree);
    const std::vector<Interval> before = both;
    for (std::size_t i = 0; i < both.size(); ++i) both[i] = both[i].joined(parents[i % columns]);
    if (both == before) break;
  }
  return both;
}

}  // namespace pararuby::ir
