#include "ext/pararuby/graph/nodes/stencil_bounds.h"

#include <map>
#include <optional>
#include <utility>

#include "ext/pararuby/graph/nodes/node.h"
#include "ir/interval.h"
#include "ir/opcodes.h"
#include "kernels/scalar.h"
#include "proto/dtypes.h"

// The block is run once, on ranges in place of numbers. Loops go turn by turn, so an offset may be
// any function of their counters, and the cost is in proportion to that of one element.
namespace pararuby::graph {
namespace {

using ir::Interval;

constexpr Interval kBounded{-(std::int64_t{1} << 40), std::int64_t{1} << 40};
constexpr Interval kFalse{0, 0};
constexpr Interval kTrue{1, 1};
constexpr std::int64_t kMostSteps = 1 << 23;
// A loop that gets this far is tried for all later turns at once.
constexpr int kTurnsBeforeSkipping = 64;
constexpr int kDeepestCondition = 5;

class Interpreter {
 public:
  Interpreter(const Recipe& recipe, std::size_t axes, const ReadTable& read_table)
      : recipe_(recipe),
        call_(std::get<Stencil>(recipe.operation).block),
        function_(call_.kernel->function),
        read_table_(read_table),
        ends_(function_.body_size()),
        definitions_(function_.values_size()),
        ranges_(definitions_.size()),
        findings_{std::vector(axes, Interval{0, 0}),
                  std::vector<std::optional<Interval>>(ranges_.size()),
                  std::vector<bool>(ends_.size())} {
    std::vector<int> open;
    for (int at = 0; at < function_.body_size(); ++at) {
      const v1::Opcode opcode = function_.body(at).opcode();
      if (opcode == v1::OPCODE_ELSE || opcode == v1::OPCODE_END) {
        ends_[open.back()] = at;
        open.pop_back();
      }
      if (ir::opens_scope(opcode) || opcode == v1::OPCODE_ELSE) open.push_back(at);
    }
  }

  void run(Stencil& stencil) {
    run_scope(0, function_.body_size());
    for (const Interval range : findings_.offsets) {
      if (!range.within(kBounded)) refuse();
      stencil.offsets.push_back({range.low, range.high});
    }
    stencil.reads = findings_.reads;
  }

 private:
  // What outlasts a scope.
  struct Findings {
    std::vector<Interval> offsets;                  // by axis
    std::vector<std::optional<Interval>> incoming;  // by a BLOCK's result
    std::vector<bool> is_left;                      // by a BLOCK's position
    std::uint64_t farthest_site = 0;
    std::int64_t reads = 0;
  };

  [[noreturn]] void refuse() const {
    throw frontend::CompileError(
        static_cast<std::uint32_t>(findings_.farthest_site),
        "cannot tell how far this stencil reads; take each offset from Integers that are literal "
        "or captured, or from loops over those, or limit it with `clamp`");
  }

  // These say whether the end can be reached. The scope's own is at `end`.
  bool run_scope(int begin, int end) {
    for (int at = begin; at < end; ++at) {
      if (++steps_ > kMostSteps) refuse();
      const v1::Instruction& instruction = function_.body(at);
      switch (instruction.opcode()) {
        case v1::OPCODE_BLOCK:
          if (!run_block(at)) return false;
          at = ends_[at];
          break;
        case v1::OPCODE_LOOP:
          run_loop(at);
          return false;
        case v1::OPCODE_IF:
          run_if(at);
          return false;
        case v1::OPCODE_BREAK:
          leave(instruction);
          return false;
        case v1::OPCODE_FAIL:
          return false;
        case v1::OPCODE_CHECK:
          if (ranges_[instruction.operands(0)] == kTrue) return false;
          assume(instruction.operands(0), false);
          break;
        case v1::OPCODE_NEIGHBOUR:
          note_read(instruction);
          break;
        default:
          if (instruction.results().empty()) break;
          definitions_[instruction.results(0)] = &instruction;
          ranges_[instruction.results(0)] = range_of(instruction);
      }
    }
    return true;
  }

  bool run_block(int at) {
    const auto& results = function_.body(at).results();
    for (const std::uint32_t value : results) findings_.incoming[value].reset();
    findings_.is_left[at] = false;
    const std::size_t mark = learnt_.size();
    blocks_.push_back(at);
    const bool falls_through = run_scope(at + 1, ends_[at]);
    blocks_.pop_back();
    forget(mark);
    for (const std::uint32_t value : results) {
      ranges_[value] = findings_.incoming[value].value_or(anything(value));
    }
    return falls_through || findings_.is_left[at];
  }

  void leave(const v1::Instruction& instruction) {
    const int block = blocks_.rbegin()[instruction.immediate()];
    findings_.is_left[block] = true;
    for (int i = 0; i < instruction.operands_size(); ++i) {
      std::optional<Interval>& incoming = findings_.incoming[function_.body(block).results(i)];
      const Interval range = ranges_[instruction.operands(i)];
      incoming = range.joined(incoming.value_or(range));
    }
  }

  // The compiler writes both arms, and lets neither reach its end.
  void run_if(int at) {
    const std::uint32_t condition = function_.body(at).operands(0);
    for (const int arm : {at, ends_[at]}) {
      supposing(condition, arm == at, [&] { run_scope(arm + 1, ends_[arm]); });
    }
  }

  void run_loop(int at) {
    std::vector<Interval> carried;
    for (const std::uint32_t value : function_.body(at).operands()) {
      carried.push_back(ranges_[value]);
    }
    for (int turn = 1; run_turn(at, carried); ++turn) {
      if (turn == kTurnsBeforeSkipping && skip_turns(at, carried)) return;
      if (!is_bounded()) return;
    }
  }

  // Updates what the loop carries, and says whether another turn could find anything new.
  bool run_turn(int at, std::vector<Interval>& carried) {
    const auto& variables = function_.body(at).results();
    for (int i = 0; i < variables.size(); ++i) ranges_[variables[i]] = carried[i];
    const std::size_t mark = learnt_.size();
    bool is_new = false;
    if (run_scope(at + 1, ends_[at])) {
      for (int i = 0; i < variables.size(); ++i) {
        const Interval next = ranges_[function_.body(ends_[at]).operands(i)];
        is_new = !next.within(std::exchange(carried[i], next)) || is_new;
      }
    }
    forget(mark);
    return is_new;
  }

  // Gives up on all that the loop changes, if that moves no offset.
  bool skip_turns(int at, std::vector<Interval> carried) {
    const Findings before = findings_;
    for (std::vector next = carried; run_turn(at, next); next = carried) {
      for (int i = 0; i < std::ssize(next); ++i) {
        if (!next[i].within(carried[i])) carried[i] = anything(function_.body(at).results(i));
      }
    }
    if (findings_.offsets == before.offsets) return true;
    findings_ = before;
    return false;
  }

  void note_read(const v1::Instruction& read) {
    ++findings_.reads;
    for (int axis = 0; axis < read.operands_size(); ++axis) {
      Interval& known = findings_.offsets[axis];
      const Interval offset = ranges_[read.operands(axis)];
      if (!offset.within(known) && is_bounded()) findings_.farthest_site = read.site();
      known = known.joined(offset);
    }
    for (const std::uint32_t value : read.results()) ranges_[value] = anything(value);
  }

  [[nodiscard]] bool is_bounded() const {
    return std::all_of(findings_.offsets.begin(), findings_.offsets.end(),
                       [](Interval range) { return range.within(kBounded); });
  }

  [[nodiscard]] v1::Type type_of(std::uint32_t value) const {
    return function_.values(static_cast<int>(value));
  }

  [[nodiscard]] Interval anything(std::uint32_t value) const {
    return ir::range_of_type(type_of(value));
  }

  [[nodiscard]] bool takes_floats(const v1::Instruction& instruction) const {
    return !instruction.operands().empty() && is_float(type_of(instruction.operands(0)));
  }

  Interval range_of(const v1::Instruction& instruction) {
    const std::uint32_t result = instruction.results(0);
    if (is_float(type_of(result)) || takes_floats(instruction)) return anything(result);
    const std::int64_t immediate = instruction.immediate();
    switch (instruction.opcode()) {
      case v1::OPCODE_CONSTANT:
        return {immediate, immediate};
      case v1::OPCODE_PARAMETER:
        return {call_.parameters[immediate], call_.parameters[immediate]};
      case v1::OPCODE_TABLE_LENGTH:
        return {table(immediate).size(), table(immediate).size()};
      case v1::OPCODE_LOAD:
        return entries_at(immediate, ranges_[instruction.operands(0)]);
      case v1::OPCODE_SELECT:
        return choice(instruction, 0);
      case v1::OPCODE_SCRATCH_LOAD:
        return anything(result);
      default:
        return operation(instruction);
    }
  }

  Interval operation(const v1::Instruction& instruction) {
    operands_.clear();
    for (const std::uint32_t value : instruction.operands()) operands_.push_back(ranges_[value]);
    return ir::range_of_result(instruction.opcode(), type_of(instruction.results(0)), operands_);
  }

  // A choice within a choice is looked at again, since `clamp` tests its receiver in both.
  Interval choice(const v1::Instruction& select, int depth) {
    const bool is_open = !ranges_[select.operands(0)].is_constant();
    std::optional<Interval> both;
    for (const bool holds : {true, false}) {
      supposing(select.operands(0), holds, [&] {
        const std::uint32_t value = select.operands(holds ? 1 : 2);
        Interval range = ranges_[value];
        const v1::Instruction* inner = definitions_[value];
        if (is_open && depth == 0 && inner != nullptr && inner->opcode() == v1::OPCODE_SELECT) {
          range = range.limited_to(choice(*inner, depth + 1));
        }
        both = range.joined(both.value_or(range));
      });
    }
    return both.value_or(anything(select.results(0)));
  }

  [[nodiscard]] const Node& table(std::int64_t number) const {
    return *recipe_.captured[call_.tables[number].captured];
  }

  Interval entries_at(std::int64_t number, Interval index) {
    const Call::Table& own = call_.tables[number];
    auto [found, is_new] = tables_.try_emplace(number);
    if (is_new) found->second = read_table_(own);
    const std::vector<std::int64_t>& entries = found->second;
    if (entries.empty()) return ir::range_of_dtype(table(number).dtypes()[own.column]);

    const Interval all{0, std::ssize(entries) - 1};
    if (!index.within(all)) index = all;
    steps_ += (index.high - index.low) / 16;
    const auto [low, high] =
        std::minmax_element(entries.begin() + index.low, entries.begin() + index.high + 1);
    return {*low, *high};
  }

  // Does `work` in the knowledge that the condition is as `holds` says, unless it cannot be.
  template <class Work>
  void supposing(std::uint32_t condition, bool holds, const Work& work) {
    if (ranges_[condition] == (holds ? kFalse : kTrue)) return;
    const std::size_t mark = learnt_.size();
    assume(condition, holds);
    work();
    forget(mark);
  }

  void assume(std::uint32_t condition, bool holds, int depth = 0) {
    if (ranges_[condition].is_constant()) return;
    learn(condition, holds ? kTrue : kFalse);
    const v1::Instruction* test = definitions_[condition];
    if (test == nullptr || test->operands().empty() || takes_floats(*test) ||
        depth == kDeepestCondition) {
      return;
    }
    const v1::Opcode opcode = test->opcode();
    const std::uint32_t a = test->operands(0);
    const std::uint32_t b = *test->operands().rbegin();
    if (opcode == v1::OPCODE_NOT) {
      assume(a, !holds, depth + 1);
    } else if (opcode == (holds ? v1::OPCODE_AND : v1::OPCODE_OR)) {
      assume(a, holds, depth + 1);
      assume(b, holds, depth + 1);
    } else if (opcode == v1::OPCODE_LESS || opcode == v1::OPCODE_LESS_EQUAL) {
      const int gap = holds == (opcode == v1::OPCODE_LESS) ? 1 : 0;
      const auto [lower, higher] = holds ? std::pair(a, b) : std::pair(b, a);
      // An open test leaves room for the gap on both sides.
      learn(lower, {ir::kLowest, kernels::wrapping_subtract(ranges_[higher].high, gap)});
      learn(higher, {kernels::wrapping_add(ranges_[lower].low, gap), ir::kHighest});
    }
  }

  void learn(std::uint32_t value, Interval range) {
    learnt_.emplace_back(value, ranges_[value]);
    ranges_[value] = ranges_[value].limited_to(range);
  }

  void forget(std::size_t mark) {
    for (; learnt_.size() > mark; learnt_.pop_back()) {
      ranges_[learnt_.back().first] = learnt_.back().second;
    }
  }

  const Recipe& recipe_;
  const Call& call_;
  const v1::Function& function_;
  const ReadTable& read_table_;
  std::vector<int> ends_;  // by position: where the scope or the arm that opens there ends
  std::vector<const v1::Instruction*> definitions_;
  std::vector<Interval> ranges_;  // by value, at the place being run
  Findings findings_;
  std::vector<int> blocks_;                                 // the positions of those that are open
  std::vector<std::pair<std::uint32_t, Interval>> learnt_;  // what to restore
  std::vector<Interval> operands_;
  std::map<std::int64_t, std::vector<std::int64_t>> tables_;
  std::int64_t steps_ = 0;
};

}  // namespace

void bound_offsets(Recipe& recipe, std::size_t axes, const ReadTable& read_table) {
  Interpreter(recipe, axes, read_table).run(std::get<Stencil>(recipe.operation));
}

}  // namespace pararuby::graph
