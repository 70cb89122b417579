#include "ir/passes/loop_versioning.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "ir/analysis/counted_loops.h"
#include "ir/builder.h"
#include "ir/effects.h"
#include "ir/opcodes.h"
#include "ir/passes/pipeline.h"

namespace pararuby::ir {
namespace {

// A dearer turn hardly notices its checks, and the compiler has each copy to work on.
constexpr std::int64_t kMostCostPerCheck = 40;
constexpr std::size_t kMostPrecheckedLoops = 4;
// Between polls.
constexpr std::int64_t kMostUnpolledCost = 1L << 24;
// So few turns times so small a multiplier cannot take an index all the way round the integers.
constexpr std::int64_t kMultiplierLimit = 1L << 31;

// Writes the test for one loop. It cannot fault.
class Precheck : Appender {
 public:
  Precheck(v1::Function& function, const Tree& tree, const Statement& loop, Counting counting)
      : Appender(function), tree_(tree), loop_(loop), counting_(std::move(counting)) {
    for (const std::uint32_t value : loop.instruction->results()) inside_.insert(value);
    for_each_statement(loop.scopes[0], [&](const Statement& statement) {
      for (const std::uint32_t value : statement.instruction->results()) inside_.insert(value);
    });
  }

  void write() {
    const Value start = counting_.start;
    const Value one = constant(1);
    holds_ = test(counting_.includes_end ? v1::OPCODE_LESS_EQUAL : v1::OPCODE_LESS,
                  {start, counting_.end});
    const Value last = counting_.includes_end
                           ? counting_.end
                           : integer(v1::OPCODE_WRAPPING_SUBTRACT, {counting_.end, one});
    const Value beyond = integer(v1::OPCODE_WRAPPING_ADD, {last, one});
    turns_ = integer(v1::OPCODE_WRAPPING_SUBTRACT, {beyond, start});
    require(test(v1::OPCODE_LESS, {last, beyond}));
    require_below(turns_, constant(kMostUnpolledCost / (loop_.scopes[0].cost + 1)));
    // An index that is worked out ahead of the counter's test is so for one more turn.
    for (const auto& [statement, is_tested] : counting_.statements) {
      known_[counting_.counter] = {start, is_tested ? last : beyond};
      follow(*statement);
    }
  }

  [[nodiscard]] std::uint32_t holds() const { return holds_; }
  [[nodiscard]] std::uint32_t turns() const { return turns_; }
  [[nodiscard]] const std::set<int>& proven() const { return proven_; }  // positions

 private:
  // A value in the first turn and in the last. It changes by the same amount in each.
  struct Ends {
    Value first = 0;
    Value last = 0;
    bool is_scaled = false;

    [[nodiscard]] bool moves() const { return first != last; }
  };

  [[nodiscard]] std::optional<Ends> ends_of(Value value) const {
    if (tree_.varying[value]) return std::nullopt;
    if (!inside_.contains(value)) return Ends{value, value};
    const auto found = known_.find(value);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

  void follow(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    if (instruction.results().empty()) return;
    const Value result = instruction.results(0);
    if (tree_.varying[result] ||
        (statement.opcode() != v1::OPCODE_LOAD && tree_.type_of(result) != v1::TYPE_INTEGER)) {
      return;
    }
    if (statement.is_constant || statement.opcode() == v1::OPCODE_CONSTANT) {
      const Value number = constant(statement.range.low);
      known_[result] = {number, number};
      return;
    }
    if (instruction.operands().empty()) return;
    const std::optional<Ends> a = ends_of(instruction.operands(0));
    const std::optional<Ends> b = ends_of(*instruction.operands().rbegin());
    if (!a || !b) return;
    if (statement.opcode() == v1::OPCODE_LOAD) {
      prove(statement, *a, integer(v1::OPCODE_TABLE_LENGTH, {}, instruction.immediate()));
    } else if (statement.opcode() == v1::OPCODE_WRAP_INDEX && !b->moves()) {
      require(test(v1::OPCODE_LESS, {constant(0), b->first}));
      prove(statement, *a, b->first);
      known_[result] = *a;
    } else if (!a->moves() || !b->moves()) {
      follow_arithmetic(wrapping_form(statement.opcode()), result, *a, *b);
    }
  }

  // Where the loop's own operation would overflow, it faults before the index is used.
  void follow_arithmetic(v1::Opcode opcode, Value result, const Ends& a, const Ends& b) {
    if (!is_in(opcode, Family::kRing)) return;
    const bool moves = a.moves() || b.moves();
    const bool scales = moves && opcode == v1::OPCODE_WRAPPING_MULTIPLY;
    const bool was_scaled = a.is_scaled || b.is_scaled;
    if (scales && was_scaled) return;
    if (scales) multipliers_.push_back(a.moves() ? b.first : a.first);
    const Value first = integer(opcode, {a.first, b.first});
    known_[result] = {first, moves ? integer(opcode, {a.last, b.last}) : first,
                      scales || was_scaled};
  }

  void prove(const Statement& statement, const Ends& index, Value length) {
    require_below(index.first, length);
    if (index.moves()) require_below(index.last, length);
    if (index.is_scaled) {
      for (const Value multiplier : std::exchange(multipliers_, {})) {
        require_below(multiplier, constant(kMultiplierLimit));
      }
    }
    proven_.insert(statement.position);
  }

  void require(Value condition) { holds_ = test(v1::OPCODE_AND, {holds_, condition}); }
  void require_below(Value a, Value limit) { require(test(v1::OPCODE_LESS_UNSIGNED, {a, limit})); }

  const Tree& tree_;
  const Statement& loop_;
  Counting counting_;
  std::set<Value> inside_;
  std::map<Value, Ends> known_;
  std::vector<Value> multipliers_;  // that are yet to be tested
  std::set<int> proven_;
  Value holds_ = 0;
  Value turns_ = 0;
};

class LoopDoubler {
 public:
  explicit LoopDoubler(const Tree& tree) : tree_(tree), original_(*tree.function) {}

  std::optional<Tree> run() {
    std::map<int, const Statement*> loops;  // by position
    for_each_statement(tree_.body, [&](const Statement& statement) {
      if (statement.opcode() == v1::OPCODE_LOOP && !has_loop(statement.scopes[0]))
        loops[statement.position] = &statement;
    });
    if (loops.empty()) return std::nullopt;
    function_ = original_;
    function_.clear_body();
    for (int position = 0; position < original_.body_size();) {
      const auto loop = loops.find(position);
      if (loop != loops.end() && counted_.size() < kMostPrecheckedLoops &&
          double_loop(*loop->second)) {
        position = end_of(*loop->second) + 1;
      } else {
        copy(position++);
      }
    }
    return counted_.empty() ? std::nullopt : std::optional(tree());
  }

 private:
  [[nodiscard]] int end_of(const Statement& loop) const {
    int position = loop.position;
    while (&original_.body(position) != loop.scopes[0].end) ++position;
    return position;
  }

  v1::Instruction& copy(int position) {
    v1::Instruction& added = *function_.add_body() = original_.body(position);
    origins_.resize(function_.body_size(), position);
    return added;
  }

  bool double_loop(const Statement& loop) {
    std::optional<Counting> counting = counting_of(loop, tree_);
    if (!counting) return false;
    const int before = function_.body_size();
    Precheck precheck(function_, tree_, loop, std::move(*counting));
    precheck.write();
    if (kMostCostPerCheck * std::ssize(precheck.proven()) <= loop.scopes[0].cost) {
      function_.mutable_body()->DeleteSubrange(before, function_.body_size() - before);
      return false;
    }
    add_instruction(function_, v1::OPCODE_IF, {}, {precheck.holds()});
    copy_unchecked(loop, precheck);
    add_instruction(function_, v1::OPCODE_ELSE);
    for (int position = loop.position, end = end_of(loop); position <= end; ++position) {
      copy(position);
    }
    add_instruction(function_, v1::OPCODE_END);
    return true;
  }

  // Its values get new numbers. It also carries how many turns it may take.
  void copy_unchecked(const Statement& loop, const Precheck& precheck) {
    std::map<std::uint32_t, std::uint32_t> renamed;
    counted_.insert(function_.body_size());
    for (int position = loop.position, end = end_of(loop); position <= end; ++position) {
      if (precheck.proven().contains(position)) proven_.insert(function_.body_size());
      v1::Instruction& added = copy(position);
      for (std::uint32_t& value : *added.mutable_operands()) {
        if (renamed.contains(value)) value = renamed[value];
      }
      for (std::uint32_t& value : *added.mutable_results()) {
        function_.add_values(tree_.type_of(value));
        value = renamed[value] = function_.values_size() - 1;
      }
      if (position == loop.position) {
        added.add_results(function_.values_size());
        function_.add_values(v1::TYPE_INTEGER);
      }
      if (position == loop.position || position == end) added.add_operands(precheck.turns());
    }
  }

  Tree tree() {
    const auto function = std::make_shared<const v1::Function>(std::move(function_));
    origins_.resize(function->body_size());
    Tree built = build_tree(*function);
    built.own_function = function;
    for_each_statement(built.body, [&](Statement& statement) {
      statement.is_proven = proven_.contains(statement.position);
      statement.is_counted = counted_.contains(statement.position);
      statement.position = origins_[statement.position];
    });
    return built;
  }

  const Tree& tree_;
  const v1::Function& original_;
  v1::Function function_;
  // These go by the new positions.
  std::vector<int> origins_;
  std::set<int> proven_;
  std::set<int> counted_;
};

}  // namespace

std::optional<Tree> with_loop_versions(const Tree& tree, const v1::Stage& stage, bool one_lane) {
  std::optional<Tree> doubled = LoopDoubler(tree).run();
  if (!doubled) return std::nullopt;
  return analyse_for_cpu(std::move(*doubled), stage, one_lane, {});
}

}  // namespace pararuby::ir
