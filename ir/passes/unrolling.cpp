#include "ir/passes/unrolling.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/opcodes.h"
#include "ir/tree.h"

namespace pararuby::ir {
namespace {

// Room for a stencil of 7 x 7 weights. The compiler's time grows with it.
constexpr std::size_t kMostUnrolledLines = 1400;
// Each nested loop that proves too long doubles the work, so there is a limit on trying.
constexpr std::size_t kMostTriedLines = 20'000;

std::optional<std::int64_t> folded(v1::Opcode opcode, v1::Type type, std::int64_t a,
                                   std::int64_t b) {
  const std::vector<Interval> operands{{a, a}, {b, b}};
  const bool folds =
      is_in(opcode, Family::kRing)
          ? !may_overflow(opcode, operands[0], operands[1])
          : is_in(opcode, Family::kLogic, Family::kComparison) && opcode != v1::OPCODE_SELECT;
  if (!folds) return std::nullopt;
  const Interval range = range_of_result(opcode, type, operands);
  return range.is_constant() ? std::optional(range.low) : std::nullopt;
}

class Unroller {
 public:
  explicit Unroller(const v1::Function& function)
      : original_(function), renamed_(function.values_size()) {}

  Unrolled run() {
    *result_.function.mutable_results() = original_.results();
    copy(build_tree(original_).body);
    std::vector<std::size_t> open;  // for each open scope, its line if it is a BLOCK
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      v1::Instruction& instruction = lines_[i].instruction;
      const v1::Opcode opcode = instruction.opcode();
      if (opcode == v1::OPCODE_UNSPECIFIED) continue;
      if (opcode == v1::OPCODE_BLOCK) open.push_back(i);
      if (opcode == v1::OPCODE_END && lines_[i].block) open.pop_back();
      if (opcode == v1::OPCODE_BREAK) {
        instruction.set_immediate(std::find(open.rbegin(), open.rend(), lines_[i].block) -
                                  open.rbegin());
      }
      *result_.function.add_body() = std::move(instruction);
    }
    return std::move(result_);
  }

 private:
  using Values = google::protobuf::RepeatedField<std::uint32_t>;

  struct Line {
    v1::Instruction instruction;            // with no opcode, a BLOCK that was not needed
    std::optional<std::size_t> block = {};  // the line of the BLOCK that it leaves or ends
  };

  // These return whether what follows is reachable.
  bool copy(const Scope& scope) {
    return std::all_of(scope.statements.begin(), scope.statements.end(),
                       [&](const Statement& statement) { return copy(statement); });
  }

  bool copy(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    ++tried_;
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
        return copy_block(statement);
      case v1::OPCODE_LOOP:
        if (!unroll(statement)) copy_loop(statement);
        return false;
      case v1::OPCODE_IF:
        return copy_if(statement);
      case v1::OPCODE_BREAK:
        append(instruction).block = blocks_.at(statement.target);
        return false;
      case v1::OPCODE_FAIL:
      case v1::OPCODE_RETURN:
        append(instruction);
        return false;
      default:
        copy_plain(instruction);
        return true;
    }
  }

  void copy_plain(const v1::Instruction& instruction) {
    v1::Instruction& added = append(instruction).instruction;
    if (added.results().empty()) return;
    const std::uint32_t result = added.results(0);
    const v1::Type type = result_.function.values(static_cast<int>(result));
    if (type != v1::TYPE_BOOL && type != v1::TYPE_INTEGER) return;
    std::optional<std::int64_t> known;
    if (added.opcode() == v1::OPCODE_CONSTANT) {
      known = added.immediate();
    } else if (added.opcode() == v1::OPCODE_IN_BAND) {
      result_.bands.insert(added.immediate());
      known = 1;
    } else if (!added.operands().empty()) {
      const std::optional<std::int64_t> a = constants_[added.operands(0)];
      const std::optional<std::int64_t> b = constants_[*added.operands().rbegin()];
      if (a && b) known = folded(added.opcode(), type, *a, *b);
    }
    if (!known) return;
    constants_[result] = known;
    added.set_opcode(v1::OPCODE_CONSTANT);
    added.set_immediate(*known);
    added.clear_operands();
  }

  bool copy_if(const Statement& statement) {
    const auto arm = [&](bool truth) -> const Scope& {
      return statement.scopes[truth == statement.else_first ? 1 : 0];
    };
    const std::optional<std::int64_t> known =
        constants_[renamed_[statement.instruction->operands(0)]];
    if (known) return copy(arm(*known != 0));
    append(*statement.instruction);
    const bool first_goes_on = copy(arm(true));
    append_bare(v1::OPCODE_ELSE);
    const bool second_goes_on = copy(arm(false));
    append_bare(v1::OPCODE_END);
    return first_goes_on || second_goes_on;
  }

  bool copy_block(const Statement& block) {
    const std::size_t start = blocks_[block.scopes[0].label] = lines_.size();
    append(*block.instruction);
    const bool goes_on = copy(block.scopes[0]);
    const auto breaks =
        std::count_if(lines_.begin() + static_cast<std::ptrdiff_t>(start), lines_.end(),
                      [&](const Line& line) { return line.block == start; });
    if (breaks > 1 || (breaks == 1 && lines_.back().block != start)) {
      append_bare(v1::OPCODE_END).block = start;
      return true;
    }
    lines_[start].instruction.Clear();
    if (breaks == 0) return goes_on;
    rename(block.instruction->results(), lines_.back().instruction.operands());
    lines_.pop_back();
    return true;
  }

  // Gives up, and leaves no trace, unless constants end the loop soon.
  bool unroll(const Statement& loop) {
    const std::size_t start = lines_.size();
    const std::size_t values = constants_.size();
    const Scope& body = loop.scopes[0];
    std::size_t length = 0;
    for_each_statement(body, [&](const Statement& /*each*/) { ++length; });
    if (length > kMostUnrolledLines) return false;
    for (Values carried = renamed(loop.instruction->operands());
         lines_.size() < kMostUnrolledLines && ++tried_ < kMostTriedLines;
         carried = renamed(body.end->operands())) {
      const bool has_counter =
          std::any_of(carried.begin(), carried.end(),
                      [&](std::uint32_t value) { return constants_[value].has_value(); });
      if (!has_counter) break;
      rename(loop.instruction->results(), carried);
      if (!copy(body)) return true;
    }
    lines_.resize(start);
    constants_.resize(values);
    result_.function.mutable_values()->Truncate(static_cast<int>(values));
    return false;
  }

  void copy_loop(const Statement& loop) {
    append(*loop.instruction);
    if (copy(loop.scopes[0])) {
      append(*loop.scopes[0].end);
    } else {
      append_bare(v1::OPCODE_END);
    }
  }

  // Its results get new numbers.
  Line& append(const v1::Instruction& instruction) {
    Line& line = lines_.emplace_back(Line{instruction});
    *line.instruction.mutable_operands() = renamed(instruction.operands());
    for (std::uint32_t& value : *line.instruction.mutable_results()) {
      result_.function.add_values(original_.values(static_cast<int>(value)));
      renamed_[value] = static_cast<std::uint32_t>(constants_.size());
      value = renamed_[value];
      constants_.emplace_back();
    }
    return line;
  }

  Line& append_bare(v1::Opcode opcode) {
    Line& line = lines_.emplace_back();
    line.instruction.set_opcode(opcode);
    return line;
  }

  [[nodiscard]] Values renamed(Values values) const {
    for (std::uint32_t& value : values) value = renamed_[value];
    return values;
  }

  void rename(const Values& values, const Values& names) {
    for (int i = 0; i < values.size(); ++i) renamed_[values[i]] = names[i];
  }

  const v1::Function& original_;
  Unrolled result_;
  std::vector<Line> lines_;
  std::vector<std::uint32_t> renamed_;                  // by the original's value
  std::vector<std::optional<std::int64_t>> constants_;  // by the new value
  std::unordered_map<Label, std::size_t> blocks_;       // the line of each one's latest copy
  std::size_t tried_ = 0;
};

}  // namespace

Unrolled unroll_interior(const v1::Function& function) { return Unroller(function).run(); }

}  // namespace pararuby::ir
