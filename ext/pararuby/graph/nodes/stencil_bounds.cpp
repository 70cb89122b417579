#include "ext/pararuby/graph/nodes/stencil_bounds.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ext/pararuby/graph/nodes/node.h"
#include "ir/analysis/known_ranges.h"
#include "ir/tree.h"
#include "proto/dtypes.h"
#include "support/lru_cache.h"

// The block is run once, on ranges in place of numbers. Loops go turn by turn, so an offset may be
// any function of their counters, and the cost is in proportion to that of one element.
namespace pararuby::graph {
namespace {

using ir::Interval;
using ir::Statement;

constexpr Interval kBounded{-(std::int64_t{1} << 40), std::int64_t{1} << 40};
constexpr std::int64_t kMostSteps = 1 << 23;
// A loop that gets this far is tried for all later turns at once.
constexpr int kTurnsBeforeSkipping = 64;

class Interpreter {
 public:
  Interpreter(const Recipe& recipe, std::size_t axes, const ReadTable& read_table)
      : recipe_(recipe),
        call_(std::get<Stencil>(recipe.operation).block),
        tree_(call_.kernel->tree),
        read_table_(read_table),
        ranges_(*tree_.function),
        findings_{std::vector(axes, Interval{0, 0})} {}

  void run(Stencil& stencil) {
    run_scope(tree_.body);
    for (const Interval range : findings_.offsets) {
      if (!range.within(kBounded)) refuse();
      stencil.offsets.push_back({range.low, range.high});
    }
    stencil.reads = findings_.reads;
  }

 private:
  // What outlasts a scope.
  struct Findings {
    std::vector<Interval> offsets;  // by axis
    std::map<ir::Label, std::vector<Interval>>
        arrivals{};  // the results of each BLOCK that was left
    std::uint64_t farthest_site = 0;
    std::int64_t reads = 0;
  };

  [[noreturn]] void refuse() const {
    throw frontend::CompileError(
        static_cast<std::uint32_t>(findings_.farthest_site),
        "cannot tell how far this stencil reads; take each offset from Integers that are literal "
        "or captured, or from loops over those, or limit it with `clamp`");
  }

  // These say whether the end can be reached.
  bool run_scope(const ir::Scope& scope) {
    return std::ranges::all_of(scope.statements, [&](const Statement& each) { return run(each); });
  }

  bool run(const Statement& statement) {
    if (++steps_ > kMostSteps) refuse();
    const v1::Instruction& instruction = *statement.instruction;
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
        return run_block(statement);
      case v1::OPCODE_LOOP:
        run_loop(statement);
        return false;
      case v1::OPCODE_IF:
        // The front end lets neither arm reach its end.
        for (const bool holds : {true, false}) {
          ranges_.supposing(instruction.operands(0), holds,
                            [&] { run_scope(statement.arm(holds)); });
        }
        return false;
      case v1::OPCODE_BREAK:
        leave(statement);
        return false;
      case v1::OPCODE_CHECK:
        if (!ranges_[instruction.operands(0)].contains(0)) return false;
        ranges_.assume(instruction.operands(0), false);
        return true;
      case v1::OPCODE_NEIGHBOUR:
        note_read(instruction);
        return true;
      default:
        if (!instruction.results().empty()) ranges_.define(instruction, range_of(instruction));
        return statement.opcode() != v1::OPCODE_FAIL;
    }
  }

  bool run_block(const Statement& block) {
    const std::size_t mark = ranges_.mark();
    const bool falls_through = run_scope(block.scopes[0]);
    ranges_.forget(mark);
    const auto arrival = findings_.arrivals.extract(block.scopes[0].label);
    if (arrival) set(block.instruction->results(), arrival.mapped());
    return falls_through || arrival;
  }

  void leave(const Statement& statement) {
    const std::vector<Interval> given = operands_of(*statement.instruction);
    std::vector<Interval>& all =
        findings_.arrivals.try_emplace(statement.target, given).first->second;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = all[i].joined(given[i]);
  }

  void run_loop(const Statement& loop) {
    std::vector<Interval> carried = operands_of(*loop.instruction);
    for (int turn = 1; run_turn(loop, carried); ++turn) {
      if (turn == kTurnsBeforeSkipping && skip_turns(loop, carried)) return;
      if (!is_bounded()) return;
    }
  }

  // Updates what the loop carries, and says whether another turn could find anything new.
  bool run_turn(const Statement& loop, std::vector<Interval>& carried) {
    set(loop.instruction->results(), carried);
    const std::size_t mark = ranges_.mark();
    bool is_new = false;
    if (run_scope(loop.scopes[0])) {
      const std::vector<Interval> before = std::exchange(carried, operands_of(*loop.scopes[0].end));
      is_new = !std::ranges::equal(carried, before, &Interval::within);
    }
    ranges_.forget(mark);
    return is_new;
  }

  // Gives up on all that the loop changes, if that moves no offset.
  bool skip_turns(const Statement& loop, std::vector<Interval> carried) {
    const Findings before = findings_;
    for (std::vector next = carried; run_turn(loop, next); next = carried) {
      for (int i = 0; i < std::ssize(next); ++i) {
        if (!next[i].within(carried[i]))
          carried[i] = ranges_.anything(loop.instruction->results(i));
      }
    }
    if (findings_.offsets == before.offsets) return true;
    findings_ = before;
    return false;
  }

  [[nodiscard]] std::vector<Interval> operands_of(const v1::Instruction& instruction) const {
    std::vector<Interval> ranges;
    for (const ir::Value value : instruction.operands()) ranges.push_back(ranges_[value]);
    return ranges;
  }

  void set(const google::protobuf::RepeatedField<ir::Value>& values,
           const std::vector<Interval>& ranges) {
    for (int i = 0; i < values.size(); ++i) ranges_[values[i]] = ranges[i];
  }

  void note_read(const v1::Instruction& read) {
    ++findings_.reads;
    for (int axis = 0; axis < read.operands_size(); ++axis) {
      Interval& known = findings_.offsets[axis];
      const Interval offset = ranges_[read.operands(axis)];
      if (!offset.within(known) && is_bounded()) findings_.farthest_site = read.site();
      known = known.joined(offset);
    }
    for (const std::uint32_t value : read.results()) ranges_[value] = ranges_.anything(value);
  }

  [[nodiscard]] bool is_bounded() const {
    return std::ranges::all_of(findings_.offsets,
                               [](Interval range) { return range.within(kBounded); });
  }

  Interval range_of(const v1::Instruction& instruction) {
    const std::uint32_t result = instruction.results(0);
    if (is_float(tree_.type_of(result))) return {};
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
      case v1::OPCODE_ARGUMENT:
      case v1::OPCODE_SCRATCH_LOAD:
        return ranges_.anything(result);
      default:
        return ranges_.result_of(instruction);
    }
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

  const Recipe& recipe_;
  const Call& call_;
  const ir::Tree& tree_;
  const ReadTable& read_table_;
  ir::KnownRanges ranges_;
  Findings findings_;
  std::map<std::int64_t, std::vector<std::int64_t>> tables_;
  std::int64_t steps_ = 0;
};

}  // namespace

void bound_offsets(Recipe& recipe, std::size_t axes, const ReadTable& read_table) {
  auto& stencil = std::get<Stencil>(recipe.operation);
  const Call& call = stencil.block;
  if (call.kernel->tree.function == nullptr)
    return stencil.offsets.resize(axes);  // it reads nothing
  if (!call.tables.empty()) return Interpreter(recipe, axes, read_table).run(stencil);

  // A loop asks at each step, and only Integers can change the answer.
  struct Bounds {
    decltype(call.parameters) integers;
    decltype(stencil.offsets) offsets;
    std::int64_t reads;
  };
  constexpr std::size_t kMostKernels = 64;
  thread_local LruCache<std::uint64_t, Bounds> latest(kMostKernels);
  auto integers = call.parameters;
  for (std::size_t i = 0; i < integers.size(); ++i) {
    if (call.kernel->parameters[i].is_float) integers[i] = 0;
  }
  if (const Bounds* known = latest.find(call.kernel->id);
      known != nullptr && known->integers == integers) {
    stencil.offsets = known->offsets;
    stencil.reads = known->reads;
    return;
  }
  Interpreter(recipe, axes, read_table).run(stencil);
  latest.add(call.kernel->id, {integers, stencil.offsets, stencil.reads});
}

}  // namespace pararuby::graph
