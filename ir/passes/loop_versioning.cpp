#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ir/analysis/counted_loops.h"
#include "ir/opcodes.h"
#include "ir/passes/passes.h"

namespace pararuby::ir {
namespace {

// A dearer turn hardly notices its checks, and the compiler has each copy to work on.
constexpr std::int64_t kMostCostPerCheck = 40;
constexpr int kMostVersionedLoops = 4;
// Between polls.
constexpr std::int64_t kMostUnpolledCost = 1L << 24;
// So few turns times so small a multiplier cannot take an index all the way round the integers.
constexpr std::int64_t kMultiplierLimit = 1L << 31;

// Writes the test for one loop. It cannot fault.
class Precheck : Builder {
 public:
  Precheck(const Rewriter& rewriter, const Tree& tree, const Statement& loop, Counting counting)
      : Builder(rewriter),
        rewriter_(rewriter),
        tree_(tree),
        loop_(loop),
        counting_(std::move(counting)) {
    for (const std::uint32_t value : loop.instruction->results()) inside_.insert(value);
    for_each_statement(loop.scopes[0], [&](const Statement& statement) {
      for (const std::uint32_t value : statement.instruction->results()) inside_.insert(value);
    });
  }

  void write() {
    const Value start = rewriter_.now(counting_.start);
    const Value end = rewriter_.now(counting_.end);
    const Value one = constant(1);
    holds_ = test(counting_.includes_end ? v1::OPCODE_LESS_EQUAL : v1::OPCODE_LESS, {start, end});
    const Value last =
        counting_.includes_end ? end : integer(v1::OPCODE_WRAPPING_SUBTRACT, {end, one});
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
  [[nodiscard]] const std::set<const Statement*>& proven() const { return proven_; }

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
    if (!inside_.contains(value)) return Ends{rewriter_.now(value), rewriter_.now(value)};
    const auto found = known_.find(value);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

  void follow(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    if (instruction.results().empty()) return;
    if (statement.opcode() == v1::OPCODE_STRIDED_LOAD) return follow_strided_load(statement);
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

  void follow_strided_load(const Statement& load) {
    const std::optional<Ends> first = ends_of(load.instruction->operands(0));
    const std::optional<Ends> span = ends_of(load.instruction->operands(2));
    if (!first || !span || span->moves()) return;
    const Value length = integer(v1::OPCODE_TABLE_LENGTH, {}, load.instruction->immediate());
    prove(load, *first, length);
    prove(load,
          {integer(v1::OPCODE_WRAPPING_ADD, {first->first, span->first}),
           integer(v1::OPCODE_WRAPPING_ADD, {first->last, span->first})},
          length);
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
    proven_.insert(&statement);
  }

  void require(Value condition) { holds_ = test(v1::OPCODE_AND, {holds_, condition}); }
  void require_below(Value a, Value limit) { require(test(v1::OPCODE_LESS_UNSIGNED, {a, limit})); }

  const Rewriter& rewriter_;
  const Tree& tree_;
  const Statement& loop_;
  Counting counting_;
  std::set<Value> inside_;
  std::map<Value, Ends> known_;
  std::vector<Value> multipliers_;  // that are yet to be tested
  std::set<const Statement*> proven_;
  Value holds_ = 0;
  Value turns_ = 0;
};

class LoopVersioner final : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  bool rewrite(const Statement& statement) override {
    if (statement.opcode() == v1::OPCODE_LOOP && versioned_ < kMostVersionedLoops &&
        !has_loop(statement.scopes[0]) && write_versions(statement)) {
      return false;
    }
    if (!proven_.contains(&statement)) return copy(statement);
    clone(*statement.instruction).set_proven(true);
    return true;
  }

  bool write_versions(const Statement& loop) {
    std::optional<Counting> counting = counting_of(loop, tree_);
    if (!counting) return false;
    const int start = size();
    Precheck precheck(*this, tree_, loop, std::move(*counting));
    precheck.write();
    if (kMostCostPerCheck * std::ssize(precheck.proven()) <= loop.scopes[0].cost) {
      undo(start);
      return false;
    }
    ++versioned_;
    has_changed_ = true;
    branch(
        precheck.holds(), [&] { return copy_unchecked(loop, precheck); },
        [&] { return copy(loop); });
    return true;
  }

  // It also carries how many turns it may take.
  bool copy_unchecked(const Statement& loop, const Precheck& precheck) {
    const int start = size();
    proven_ = precheck.proven();
    copy(loop);
    proven_.clear();
    v1::Instruction& opener = *function_.mutable_body(start);
    v1::Instruction& end = *function_.mutable_body(size() - 1);
    opener.set_proven(true);
    opener.add_operands(precheck.turns());
    define(opener, v1::TYPE_INTEGER);
    if (!end.operands().empty()) end.add_operands(precheck.turns());
    return false;
  }

  std::set<const Statement*> proven_;
  int versioned_ = 0;
};

}  // namespace

Rewritten version_loops(const Tree& tree) {
  return tree.has_loops ? LoopVersioner(tree).run_if_changed() : std::nullopt;
}

}  // namespace pararuby::ir
