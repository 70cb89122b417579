// Reads at indices that follow the element's own, which a kernel works out for one lane.
#include <array>
#include <cstdlib>
#include <random>

#include "test/native/worker/comparison.h"

namespace pararuby::test {
namespace {

enum StridedParameter { kRowLength, kPeriodLength, kMultiplier, kAddend, kStridedParameters };

// Most of its integers have a stride, and every entry that it reads goes into its result.
class RandomReader {
 public:
  RandomReader(Builder& builder, unsigned seed) : b_(builder), random_(seed) {}

  Values write() {
    for (int i = 0; i < kStridedParameters; ++i) parameters_.push_back(b_.parameter(i));
    const Value index = b_.index();
    moving_ = {index};
    still_ = {parameters_[kAddend], parameters_[kRowLength], b_.integer(3)};
    if (one_in(2)) {
      const Value row = b_.op(OPCODE_DIVIDE_UNSIGNED, {index, parameters_[kRowLength]});
      const Value start = b_.op(OPCODE_WRAPPING_MULTIPLY, {row, parameters_[kRowLength]});
      moving_.push_back(b_.op(OPCODE_WRAPPING_SUBTRACT, {index, start}));
      still_.push_back(row);
    }
    const Value total = reads(reads(b_.input(0), 2), 2);
    return {total, place(), b_.op(OPCODE_LESS, {place(), place()})};
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }
  Value any_of(const Values& values) { return values[below(values.size())]; }
  Opcode either(Opcode a, Opcode b) { return one_in(2) ? a : b; }

  Value place() {
    const Value a = any_of(moving_);
    const Value other = one_in(4) ? any_of(moving_) : any_of(still_);
    const Value period = parameters_[kPeriodLength];
    switch (below(10)) {
      case 0:
        return b_.op(either(OPCODE_SUBTRACT, OPCODE_WRAPPING_SUBTRACT),
                     one_in(2) ? Values{a, other} : Values{other, a});
      case 1:
        return b_.op(either(OPCODE_MULTIPLY, OPCODE_WRAPPING_MULTIPLY),
                     {a, one_in(2) ? parameters_[kMultiplier] : b_.integer(below(5) - 1)});
      case 2:
        return b_.op(OPCODE_AND, {a, b_.integer(one_in(2) ? 127 : (1L << 31) - 1)});
      case 3:
        return b_.op(either(OPCODE_MODULO, OPCODE_MODULO_UNSIGNED), {a, period});
      case 4:
        return b_.op(OPCODE_ADD,
                     {a, b_.op(either(OPCODE_DIVIDE, OPCODE_DIVIDE_UNSIGNED), {a, period})});
      case 5:
        return b_.op(OPCODE_WRAP_INDEX, {a, b_.make(TYPE_INTEGER, OPCODE_TABLE_LENGTH)});
      case 6:
        return b_.op(OPCODE_SELECT, {comparison(any_of(still_), other), a, any_of(moving_)});
      default:
        return b_.op(either(OPCODE_ADD, OPCODE_WRAPPING_ADD), {a, other});
    }
  }

  Value comparison(Value a, Value b) {
    return b_.op(static_cast<Opcode>(OPCODE_EQUAL + below(4)), {a, b});
  }

  Value reads(Value total, int depth) {
    const std::size_t before = moving_.size();
    for (int count = 1 + below(2); count > 0; --count) {
      moving_.push_back(place());
      const Value entry = b_.make(TYPE_INTEGER, OPCODE_LOAD, {moving_.back()});
      total = b_.op(OPCODE_XOR, {b_.op(OPCODE_WRAPPING_MULTIPLY, {total, b_.integer(31)}), entry});
    }
    if (depth > 0 && !one_in(3)) total = one_in(2) ? branch(total, depth) : loop(total, depth);
    moving_.resize(before);
    return total;
  }

  Value branch(Value total, int depth) {
    const Value condition = comparison(place(), one_in(2) ? place() : any_of(still_));
    const Values results = b_.block({TYPE_INTEGER, TYPE_INTEGER}, [&] {
      b_.branch(condition, [&] { b_.leave(0, {reads(total, depth - 1), place()}); });
      b_.leave(0, {total, place()});
    });
    moving_.push_back(results[1]);
    return reads(results[0], 0);
  }

  // Its end is a few steps on: from each lane's own start, or at one place for all.
  Value loop(Value total, int depth) {
    Value start = b_.op(OPCODE_AND, {place(), b_.integer((1L << 31) - 1)});
    const bool is_shared = one_in(2);
    if (is_shared) start = b_.op(OPCODE_AND, {start, b_.integer(63)});
    const Value end = is_shared ? b_.integer(40) : b_.op(OPCODE_ADD, {start, b_.integer(20)});
    const Opcode order = either(OPCODE_LESS, OPCODE_LESS_EQUAL);
    const Values results = b_.repeat(
        {total, start},
        [&](const Values& now) {
          return b_.op(order, {now[1], end});
        },
        [&](const Values& now) {
          moving_.push_back(now[1]);
          const Value next = reads(now[0], depth - 1);
          moving_.pop_back();
          return Values{next, b_.op(OPCODE_ADD, {now[1], b_.integer(9)})};
        });
    moving_.push_back(results[1]);
    return reads(results[0], 0);
  }

  Builder& b_;
  std::mt19937 random_;
  Values parameters_;
  Values moving_;
  Values still_;
};

Words scattered_words(Word count, Word mask) {
  Words words;
  for (Word i = 0; i < count; ++i) words.push_back(i * 7919 % 30'011 & mask);
  return words;
}

// TEST_RANDOM_STAGES asks for a longer run.
TEST(Strides, RandomReadsAgreeWithTheInterpreter) {
  const char* const asked = std::getenv("TEST_RANDOM_STAGES");
  const unsigned stages = asked == nullptr ? 18 : std::stoul(asked);
  const std::vector<Toolchain> choices = toolchains();
  constexpr std::array kTables{DTYPE_INT64, DTYPE_UINT8, DTYPE_INT32};
  const std::vector<Words> parameters{{50, 200, 2, 9},
                                      {700, 64, 1, -20},
                                      {17, 1000, -1, 3000},
                                      {5, 3, 0, 0},
                                      {0, 0, 3, 1},
                                      {-1, -70, 1, 5},
                                      {90, 333, kMax / 500, kMax - 400}};
  unsigned strided = 0;
  for (unsigned seed = 0; seed < stages; ++seed) {
    const Toolchain& toolchain = choices[seed % choices.size()];
    SCOPED_TRACE("seed " + std::to_string(seed) + " on " + toolchain.name());
    Client client(toolchain.settings());
    const Dtype dtype = kTables.at(seed % kTables.size());
    Stage stage = with_columns(
        store_stage([&](Builder& b) { return RandomReader(b, seed).write(); }, kStridedParameters),
        {DTYPE_INT16}, {dtype});
    stage.set_short_indices(seed % 4 != 3);
    if (mentions(listing_of(client, stage), "after scalarise_addresses")) ++strided;
    Given given{{scattered_words(703, -1)}, {}, {}, 3};
    for (const Words& some : parameters) {
      SCOPED_TRACE(testing::PrintToString(some));
      given.parameters = some;
      given.tables = {
          scattered_words(some[0] == 700 ? 690 : 6000, dtype == DTYPE_UINT8 ? 255 : -1)};
      expect_store_as_interpreted(client, stage, given);
    }
  }
  EXPECT_GE(strided, stages / 2);
}

// What the check of the index shows about the parameter does not hold before that check.
TEST(Strides, WorkForAWholeRowKeepsItsChecks) {
  const Stage stage = with_columns(
      store_stage(
          [](Builder& b) {
            const Value index = b.index();
            const Value place = b.parameter(0);
            b.add(OPCODE_CHECK, {b.op(OPCODE_LESS, {place, index})}, FAULT_KIND_RAISED);
            return Values{b.make(TYPE_INTEGER, OPCODE_LOAD, {place}),
                          b.make(TYPE_INTEGER, OPCODE_LOAD, {index})};
          },
          1),
      {DTYPE_INT16}, {DTYPE_INT64});
  Client client;
  EXPECT_TRUE(mentions(listing_of(client, stage), "after scalarise_addresses"));
  for (const Word place : {-(1L << 44), 99L}) {
    const Given given{{Words(100)}, {place}, {scattered_words(100, -1)}};
    EXPECT_EQ(expect_store_as_interpreted(client, stage, given), place < 0 ? 100 : 0);
  }
}

}  // namespace
}  // namespace pararuby::test
