#include "test/native/worker/random_function.h"

#include <array>
#include <random>

#include "test/native/worker/harness.h"

namespace pararuby::test {
namespace {

constexpr std::uint32_t kScratchLength = 4;

class RandomFunction {
 public:
  RandomFunction(Builder& builder, unsigned seed, bool is_narrow)
      : b_(builder), random_(seed), budget_(4 + below(16)), is_narrow_(is_narrow) {}

  Values write() {
    visible_ = {b_.index(), b_.input(0), b_.input(1), b_.parameter(0), b_.parameter(1)};
    if (is_narrow_) visible_ = {b_.input(0), cut(b_.parameter(0)), cut(b_.parameter(1))};
    if (is_narrow_ && one_in(2)) visible_.push_back(cut(b_.index()));
    uses_scratch_ = one_in(3) && !is_narrow_;
    if (uses_scratch_) b_.scratch(TYPE_INTEGER, kScratchLength);
    for (Word i = 0; uses_scratch_ && i < kScratchLength; ++i) store_scratch(b_.integer(i));

    Values results;
    while (budget_ > 0) {
      one_in(2) ? block() : loop();
      results.push_back(visible_.back());
    }
    for (Word i = 0; uses_scratch_ && i < kScratchLength; ++i) {
      results.push_back(b_.make(TYPE_INTEGER, OPCODE_SCRATCH_LOAD, {b_.integer(i)}));
    }
    return results;
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }

  // Recent values are the likeliest, so that little is dead code.
  Value pick() {
    if (one_in(5)) return constant();
    const std::size_t reach =
        one_in(2) ? std::min<std::size_t>(3, visible_.size()) : visible_.size();
    return visible_[visible_.size() - 1 - below(reach)];
  }

  Values pick(std::size_t count) {
    Values values;
    while (values.size() < count) values.push_back(one_in(2) ? arithmetic() : pick());
    return values;
  }

  Value constant() {
    constexpr std::array<Word, 8> kEdges{kMin,     kMax,     1L << 31, -(1L << 31),
                                         1L << 51, 1L << 62, 64,       255};
    return b_.integer(one_in(10) && !is_narrow_ ? kEdges.at(below(kEdges.size())) : below(12) - 3);
  }

  Value arithmetic() {
    constexpr std::array kOpcodes{OPCODE_ADD,
                                  OPCODE_ADD,
                                  OPCODE_SUBTRACT,
                                  OPCODE_MULTIPLY,
                                  OPCODE_DIVIDE,
                                  OPCODE_MODULO,
                                  OPCODE_AND,
                                  OPCODE_OR,
                                  OPCODE_XOR,
                                  OPCODE_WRAPPING_ADD,
                                  OPCODE_WRAPPING_MULTIPLY,
                                  OPCODE_SHIFT_RIGHT};
    const Opcode opcode = kOpcodes.at(below(kOpcodes.size()));
    if (!is_narrow_) return b_.op(opcode, {pick(), pick()});
    const bool by_constant =
        opcode == OPCODE_DIVIDE || opcode == OPCODE_MODULO || opcode == OPCODE_SHIFT_RIGHT;
    const auto operand = [&] { return b_.op(OPCODE_AND, {pick(), b_.integer(127)}); };
    const Value left = ir::is_in(opcode, ir::Family::kLogic) ? operand() : cut(pick());
    return cut(b_.op(opcode, {left, by_constant ? b_.integer(1 + below(9)) : operand()}));
  }

  Value cut(Value value) {
    return b_.op(OPCODE_SUBTRACT, {b_.op(OPCODE_AND, {value, b_.integer(127)}), b_.integer(20)});
  }

  Value condition() {
    if (one_in(6)) return b_.op(OPCODE_NOT, {condition()});
    if (one_in(8)) {
      const Opcode opcode = one_in(2) ? OPCODE_AND : OPCODE_OR;
      return b_.op(opcode, {condition(), condition()});
    }
    if (one_in(3))
      return b_.op(OPCODE_EQUAL,
                   {b_.op(OPCODE_AND, {pick(), b_.integer(1 + below(3))}), b_.integer(0)});
    const auto opcode = static_cast<Opcode>(OPCODE_EQUAL + below(4));
    return b_.op(opcode, {pick(), pick()});
  }

  Value small_index() { return b_.op(OPCODE_MODULO, {pick(), b_.integer(one_in(2) ? 4 : -5)}); }

  void store_scratch(Value index) { b_.add(OPCODE_SCRATCH_STORE, {index, pick()}); }

  void statement() {
    switch (below(budget_ > 0 ? 12 : 6)) {
      case 0:
        if (is_narrow_) return;
        return visible_.push_back(
            b_.make(TYPE_INTEGER, OPCODE_LOAD, {one_in(4) ? pick() : small_index()}));
      case 1:
        if (uses_scratch_) return store_scratch(small_index());
        return visible_.push_back(b_.op(OPCODE_SELECT, {condition(), pick(), pick()}));
      case 2:
        if (uses_scratch_)
          return visible_.push_back(b_.make(TYPE_INTEGER, OPCODE_SCRATCH_LOAD, {small_index()}));
        [[fallthrough]];
      case 3:
      case 4:
        return visible_.push_back(arithmetic());
      case 5:
        if (one_in(4))
          b_.add(OPCODE_CHECK, {b_.op(OPCODE_EQUAL, {pick(), constant()}), pick()},
                 FAULT_KIND_RAISED);
        return;
      case 6:
      case 7:
        return block();
      case 8:
        return loop();
      default:
        return branch();
    }
  }

  void statements() {
    for (int count = below(4); count > 0; --count) statement();
  }

  Builder::Code scoped(const Builder::Code& code) {
    return [this, code] {
      const std::size_t before = visible_.size();
      code();
      visible_.resize(before);
    };
  }

  // What follows it is reachable.
  void branch() {
    --budget_;
    const Builder::Code stays = scoped([&] { statements(); });
    const Builder::Code leaves = scoped([&] { ending(below(blocks_.size()), true); });
    const int shape = below(4);
    const Value test = condition();
    b_.branch(test, shape < 2 ? leaves : stays, shape == 0 ? nullptr : shape == 2 ? leaves : stays);
  }

  // Ends in a BREAK on every path, and on one of them to that depth.
  void ending(int depth, bool may_fail) {
    statements();
    if (budget_ > 0 && one_in(2)) {
      --budget_;
      const Builder::Code wanted = scoped([&] { ending(depth, may_fail); });
      const Builder::Code other =
          scoped([&] { ending(one_in(2) ? depth : below(blocks_.size()), true); });
      const bool swapped = one_in(2);
      return b_.branch(condition(), swapped ? other : wanted, swapped ? wanted : other);
    }
    if (may_fail && one_in(12)) {
      b_.add(OPCODE_FAIL, {}, FAULT_KIND_BAD_ARGUMENT);
    } else {
      b_.leave(depth, pick(blocks_[blocks_.size() - 1 - depth]));
    }
  }

  void enclose(std::size_t results, const Builder::Code& body) {
    --budget_;
    blocks_.push_back(results);
    const Values values = b_.block(std::vector<Type>(results, TYPE_INTEGER), scoped(body));
    blocks_.pop_back();
    visible_.insert(visible_.end(), values.begin(), values.end());
  }

  void block() {
    const std::size_t results = below(3);
    enclose(results, [&] { results == 0 && one_in(2) ? statements() : ending(0, false); });
  }

  // A counter bounds it, at a limit that may differ between lanes.
  void loop() {
    enclose(1 + below(2), [&] {
      const Value limit = b_.op(OPCODE_AND, {pick(), b_.integer(7)});
      b_.loop({b_.integer(0), pick(), pick()}, [&](const Values& carried) {
        visible_.insert(visible_.end(), carried.begin(), carried.end());
        if (one_in(3)) statements();
        b_.branch(b_.op(OPCODE_LESS_EQUAL, {limit, carried[0]}),
                  [&] { b_.leave(0, pick(blocks_.back())); });
        statements();
        const Value next = b_.op(OPCODE_ADD, {carried[0], b_.integer(1)});
        if (is_narrow_) return Values{next, arithmetic(), cut(pick())};
        return Values{next, one_in(4) ? carried[2] : arithmetic(), one_in(4) ? carried[1] : pick()};
      });
    });
  }

  Builder& b_;
  std::mt19937 random_;
  int budget_;
  bool is_narrow_;  // all values fit packed lanes
  bool uses_scratch_ = false;
  Values visible_;
  std::vector<std::size_t> blocks_;  // how many results each enclosing BLOCK has
};

}  // namespace

Stage random_stage(unsigned seed) {
  Stage stage = store_stage(
      [&](Builder& builder) { return RandomFunction(builder, seed, seed % 5 == 4).write(); }, 2);
  stage.add_inputs(DTYPE_INT8);
  stage.add_inputs(DTYPE_INT64);
  stage.add_tables(DTYPE_INT32);
  stage.set_short_indices(seed % 2 == 0 || seed % 5 == 4);
  return stage;
}

}  // namespace pararuby::test
