// Narrow lanes, regrouping, rows that are kept, and one element after another.
#include <cmath>
#include <random>

#include "proto/dtypes.h"
#include "test/native/worker/comparison.h"

namespace pararuby::test {
namespace {

// Every operation on packed integers, on a signed byte and an input that is not negative.
Stage packed_integer_stage(Dtype natural, const std::vector<Dtype>& outputs) {
  Stage stage = store_stage([&](Builder& b) {
    const Value x = b.input(0);
    const Value y = b.input(1);
    const Value both = b.op(OPCODE_MULTIPLY, {x, y});
    const Value is_less = b.op(OPCODE_LESS, {x, y});
    const Value flag = b.input(2, TYPE_BOOL);
    Values results{both,
                   b.op(OPCODE_SELECT, {flag, b.op(OPCODE_NOT, {x}), y}),
                   b.op(OPCODE_SHIFT_RIGHT, {both, b.integer(3)}),
                   b.op(OPCODE_SHIFT_LEFT, {x, b.integer(7)}),
                   b.op(OPCODE_XOR, {y, b.op(OPCODE_AND, {both, b.integer(85)})}),
                   b.op(OPCODE_SUBTRACT, {b.make(TYPE_INTEGER, OPCODE_CONVERT, {is_less}), x})};
    for (const Opcode opcode : {OPCODE_DIVIDE, OPCODE_MODULO}) {
      results.insert(results.end(),
                     {b.op(opcode, {both, b.integer(7)}), b.op(opcode, {y, b.integer(9)})});
    }
    for (const Opcode opcode : {OPCODE_EQUAL, OPCODE_LESS_EQUAL, OPCODE_LESS_UNSIGNED}) {
      results.push_back(b.op(OPCODE_XOR, {b.op(opcode, {x, y}), flag}));
    }
    b.add(OPCODE_CHECK, {b.op(OPCODE_EQUAL, {both, b.integer(-121)}), x}, FAULT_KIND_INDEX);
    return results;
  });
  for (int i = 0; i < std::ssize(outputs); ++i) stage.mutable_store()->set_outputs(i, outputs[i]);
  return with_columns(stage, {DTYPE_INT8, natural, DTYPE_BOOL});
}

Stage packed_float_stage(bool with_float64) {
  Stage stage = store_stage([&](Builder& b) {
    const Value x = b.input(0, TYPE_FLOAT32);
    const Value y = b.input(1, TYPE_FLOAT32);
    Value wide = b.make(TYPE_FLOAT64, OPCODE_CONVERT, {x});
    const Value limit = b.parameter(0, TYPE_FLOAT64);
    if (with_float64) {
      Value mixed = b.op(OPCODE_SQUARE_ROOT, {b.op(OPCODE_ABSOLUTE, {wide})});
      for (int number = OPCODE_ADD; number <= OPCODE_DIVIDE; ++number) {
        mixed = b.op(static_cast<Opcode>(number), {mixed, number % 2 == 0 ? wide : limit});
      }
      wide = b.op(OPCODE_SELECT, {b.op(OPCODE_LESS, {x, y}), mixed, wide});
    }
    Values results{with_float64 ? b.make(TYPE_FLOAT32, OPCODE_CONVERT, {wide}) : wide,
                   b.make(TYPE_FLOAT32, OPCODE_CONVERT, {b.index()}),
                   b.op(OPCODE_SELECT, {b.op(OPCODE_LESS, {x, y}), x, y})};
    for (int number = OPCODE_ADD; number <= OPCODE_DIVIDE; ++number) {
      results.push_back(b.op(static_cast<Opcode>(number), {x, y}));
    }
    for (int number = OPCODE_NEGATE; number <= OPCODE_TRUNCATE; ++number) {
      results.push_back(b.op(static_cast<Opcode>(number), {x}));
    }
    for (const Opcode opcode : {OPCODE_EQUAL, OPCODE_LESS, OPCODE_LESS_EQUAL}) {
      results.insert(results.end(), {b.op(opcode, {x, y}), b.op(opcode, {wide, limit}),
                                     b.op(opcode, {limit, wide})});
    }
    return results;
  });
  stage.add_parameters(TYPE_FLOAT64);
  return with_columns(stage, {DTYPE_FLOAT32, DTYPE_FLOAT32});
}

// Adds up the numbers below the input, modulo 1009. It faults in the turn that is the second input,
// and after the loop if that is -1. A negative first input never ends.
Stage uneven_stage() {
  return with_columns(
      store_stage([](Builder& b) {
        const Value turns = b.input(0);
        const Value bad = b.input(1);
        const Values last = b.repeat(
            {b.integer(0), b.index()},
            [&](const Values& v) {
              return b.op(OPCODE_NOT, {b.op(OPCODE_EQUAL, {v[0], turns})});
            },
            [&](const Values& v) {
              b.add(OPCODE_CHECK, {b.op(OPCODE_EQUAL, {v[0], bad}), v[1]}, FAULT_KIND_INDEX);
              return Values{
                  b.op(OPCODE_WRAPPING_ADD, {v[0], b.integer(1)}),
                  b.op(OPCODE_MODULO, {b.op(OPCODE_WRAPPING_ADD, {v[1], v[0]}), b.integer(1009)})};
            });
        b.add(OPCODE_CHECK, {b.op(OPCODE_EQUAL, {bad, b.integer(-1)})}, FAULT_KIND_RAISED);
        return Values{last[1], b.op(OPCODE_LESS, {last[1], b.integer(900)})};
      }),
      {DTYPE_INT64, DTYPE_INT64});
}

// Every eleventh element is slow, and none faults.
Given uneven_inputs(Word count) {
  Given given{{Words(count), Words(count, -2)}};
  for (Word i = 0; i < count; ++i) given.inputs[0][i] = i % 11 == 3 ? 20 + i % 50 : i % 4;
  return given;
}

// Carries a total through the turns from `first` up to `end`.
Value sum_over(Builder& b, Value first, Value end, Value total,
               const std::function<Value(Value, Value)>& step) {
  return b.repeat(
      {first, total},
      [&](const Values& v) {
        return b.op(OPCODE_LESS, {v[0], end});
      },
      [&](const Values& v) {
        const Value next = step(v[0], v[1]);
        return Values{b.op(OPCODE_ADD, {v[0], b.integer(1)}), next};
      })[1];
}

class Schedules : public ToolchainTest {};

TEST_P(Schedules, PackedIntegersFollowTheScalarRules) {
  for (const auto& [natural, bits] : {std::pair(DTYPE_UINT8, "16"), {DTYPE_UINT16, "32"}}) {
    const Stage stage = packed_integer_stage(natural, {DTYPE_INT32, DTYPE_UINT8, DTYPE_INT16});
    EXPECT_TRUE(mentions(listing_of(client_, stage), std::string("lanes of ") + bits));
    Given given{std::vector<Words>(3)};
    const auto highest = static_cast<Word>(traits_of(natural).highest);
    for (Word x = -128; x < 128; ++x) {
      for (const Word y : {0L, 1L, 11L, x & 255, highest / 2, highest / 2 + 1, highest}) {
        if (x == 0 && y == 0) continue;  // leaves a short group at the end
        given.inputs[0].push_back(x);
        given.inputs[1].push_back(y);
        given.inputs[2].push_back((x + y) % 3 == 0 ? 1 : 0);
      }
    }
    EXPECT_GT(expect_store_as_interpreted(client_, stage, given), 0);
  }
}

// Three bytes, with their sum compared with a limit. A fault gives the sum or only a byte.
Stage byte_stage(Word limit, bool tells_sum) {
  Stage stage = store_stage([&](Builder& b) {
    const Value x = b.input(0);
    const Value y = b.input(1);
    const Value sum = b.op(OPCODE_ADD, {b.op(OPCODE_ADD, {x, y}), b.input(2)});
    const Value is_less = b.op(OPCODE_LESS, {x, y});
    b.add(OPCODE_CHECK, {b.op(OPCODE_EQUAL, {x, b.integer(200)}), tells_sum ? sum : y},
          FAULT_KIND_INDEX);
    return Values{
        b.op(OPCODE_SELECT, {is_less, x, y}),
        b.op(OPCODE_SELECT, {is_less, y, x}),
        b.op(OPCODE_SUBTRACT, {b.integer(255), b.op(OPCODE_XOR, {x, y})}),
        b.make(TYPE_INTEGER, OPCODE_CONVERT, {b.op(OPCODE_EQUAL, {sum, b.integer(limit)})}),
        b.op(OPCODE_LESS, {b.integer(limit), sum}),
        b.op(OPCODE_LESS_EQUAL, {b.integer(limit), sum})};
  });
  stage.mutable_store()->set_outputs(0, DTYPE_UINT8);
  stage.mutable_store()->set_outputs(1, DTYPE_INT32);
  return with_columns(stage, {DTYPE_UINT8, DTYPE_UINT8, DTYPE_UINT8});
}

TEST_P(Schedules, BytesStayBytesWhileTheirSumIsOnlyComparedWithLess) {
  Given given{std::vector<Words>(3)};
  for (Word x = 0; x < 256; ++x) {
    for (const Word y : {255L, 0L, 127L, 128L, x, 254 - x / 2, 255 - x}) {
      given.inputs[0].push_back(x);
      given.inputs[1].push_back(y);
      given.inputs[2].push_back(x % 3 == 0 ? x : 0);
    }
  }
  for (const auto& [stage, bits] : {std::pair(byte_stage(254, false), "8"),
                                    {byte_stage(255, false), "16"},
                                    {byte_stage(254, true), "16"}}) {
    EXPECT_TRUE(mentions(listing_of(client_, stage), std::string("lanes of ") + bits));
    EXPECT_EQ(expect_store_as_interpreted(client_, stage, given), 7);
  }
}

TEST_P(Schedules, PackedFloatsFollowTheScalarRules) {
  const Stage stage = packed_float_stage(false);
  const Stage with_halves = packed_float_stage(true);
  EXPECT_TRUE(mentions(source_of(client_, stage), "Float64s = packed::Float32s"));
  EXPECT_TRUE(mentions(source_of(client_, with_halves), "Float64s = packed::Halves"));
  Words edges;
  for (const float value : {0.0F, 0.1F, std::nextafter(0.1F, 0.0F), 2.0F, 2.5F, 1e-45F, 16777216.0F,
                            std::numeric_limits<float>::max(), HUGE_VALF, std::nanf("")}) {
    edges.insert(edges.end(), {word_of(value), word_of(-value)});
  }
  Given given{std::vector<Words>(2)};
  for (const Word x : edges) {
    given.inputs[0].insert(given.inputs[0].end(), edges.size(), x);
    given.inputs[1].insert(given.inputs[1].end(), edges.begin(), edges.end());
  }
  for (const double limit : {0.0, 0.1, 2.5, 1e-60, 16777217.0, 1e300, HUGE_VAL, std::nan("")}) {
    for (const double sign : {1, -1}) {
      SCOPED_TRACE(sign * limit);
      given.parameters = {word_of(sign * limit)};
      expect_store_as_interpreted(client_, stage, given);
      expect_store_as_interpreted(client_, with_halves, given);
    }
  }
}

TEST_P(Schedules, ElementsThatAreSetAsideKeepTheirValuesAndTheOrderOfFaults) {
  const Stage stage = uneven_stage();
  EXPECT_TRUE(mentions(listing_of(client_, stage), "with regrouping"));
  for (const Word count : {1, 127, 128, 300, 1024, 1100, 5003}) {
    EXPECT_EQ(expect_store_as_interpreted(client_, stage, uneven_inputs(count)), 0);
  }
  // Element 14 is slow, so a later one's fault is met before its own.
  for (const Word bad : {19, -1}) {
    Given given = uneven_inputs(1000);
    given.inputs[1][14] = bad;
    given.inputs[1][502] = 0;
    EXPECT_EQ(expect_store_as_interpreted(client_, stage, given), 2);
  }
}

INSTANTIATE_FOR_TOOLCHAINS(Schedules);

TEST(Batches, ALoopThatNeverEndsDoesNotHideTheFaultOfAnElementSetAside) {
  Client client;
  const Stage stage = uneven_stage();
  for (const Word endless : {1, 64}) {
    Given given = uneven_inputs(1000);
    given.inputs[1][14] = -1;
    std::fill_n(given.inputs[0].begin() + 128, endless, -1);
    given.inputs[1][128] = kMin;
    EXPECT_EQ(client.run(stage, task_for(client, stage, given)).fault().index(), 14);
  }
}

// Each element goes three times along the row that starts at its first input, each time further.
TEST(Rows, AreGatheredOnceAndFaultOnlyWhereALaneReads) {
  const Stage stage = with_columns(
      store_stage(
          [](Builder& b) {
            const Value zero = b.integer(0);
            const Value row = b.input(0);
            const Value length = b.input(1);
            return Values{sum_over(b, zero, b.integer(3), zero, [&](Value pass, Value outer) {
              const Value end = b.op(OPCODE_MULTIPLY, {length, pass});
              return sum_over(b, b.parameter(0), end, outer, [&](Value column, Value total) {
                const Value start = b.op(OPCODE_MULTIPLY, {row, b.parameter(1)});
                const Value entry =
                    b.make(TYPE_INTEGER, OPCODE_LOAD, {b.op(OPCODE_ADD, {start, column})});
                const Value own =
                    b.make(TYPE_INTEGER, OPCODE_LOAD, {b.op(OPCODE_ADD, {start, pass})});
                return b.op(OPCODE_WRAPPING_ADD,
                            {b.op(OPCODE_WRAPPING_MULTIPLY, {total, b.integer(3)}),
                             b.op(OPCODE_XOR, {entry, own})});
              });
            })};
          },
          2),
      {DTYPE_INT64, DTYPE_INT64}, {DTYPE_INT16});
  Client client;
  EXPECT_TRUE(mentions(source_of(client, stage), "Row<"));
  EXPECT_TRUE(mentions(source_of(client, stage), "is_sound"));
  std::mt19937 random(1);
  const auto below = [&](Word limit) { return static_cast<Word>(random() % limit); };
  Words table(2000);
  for (Word& entry : table) entry = below(60'000) - 30'000;
  int faults = 0;
  for (int round = 0; round < 12; ++round) {
    Given given{{Words(70), Words(70)}, {round % 3 - 1, 2}, {table}};
    for (int i = 0; i < 70; ++i) {
      const bool is_wild = round >= 4 && below(10) == 0;
      given.inputs[0][i] = !is_wild ? below(200) : below(2) == 0 ? kMax : 1000 - below(2010);
      given.inputs[1][i] = is_wild && below(2) == 0 ? 0 : below(round % 4 == 0 ? 600 : 9);
    }
    faults += expect_store_as_interpreted(client, stage, given);
  }
  EXPECT_GT(faults, 0);
}

TEST(Runs, AreWalkedOneElementAtATime) {
  const Stage stage = with_columns(
      store_stage([](Builder& b) {
        const Value total = sum_over(b, b.input(0), b.input(1), b.index(), [&](Value k, Value sum) {
          const Value column = b.make(TYPE_INTEGER, OPCODE_LOAD, {k});
          return b.op(OPCODE_ADD, {sum, b.make(TYPE_INTEGER, OPCODE_LOAD, {column})});
        });
        return Values{total, b.make(TYPE_FLOAT32, OPCODE_CONVERT, {total})};
      }),
      {DTYPE_INT32, DTYPE_INT64}, {DTYPE_INT8});
  Client client;
  EXPECT_TRUE(mentions(listing_of(client, stage), "one after another"));
  Words table(100);
  for (Word i = 0; i < 100; ++i) table[i] = i * 37 % 199 - 99;
  for (const Word count : {1, 15, 16, 17, 99}) {
    Given given{std::vector<Words>(2), {}, {table}};
    for (Word i = 0; i < count; ++i) {
      given.inputs[0].push_back(i - 3);
      given.inputs[1].push_back(i + i % 9);
    }
    EXPECT_EQ(expect_store_as_interpreted(client, stage, given) > 0, count == 99);
  }
}

}  // namespace
}  // namespace pararuby::test
