#include <algorithm>
#include <random>

#include "ir/analysis/analyses.h"
#include "ir/tree.h"
#include "test/native/worker/harness.h"
#include "test/native/worker/interpreter.h"

namespace pararuby::test {
namespace {

using ir::Interval;

bool can_fault(const Stage& stage) {
  return mentions(Client().worker().explain(SealedStage(stage), v1::DEVICE_KIND_CPU, false, {}),
                  "return fault(");
}

std::vector<bool> varying_values(const Stage& stage) {
  ir::Tree tree = ir::build_tree(stage.element());
  ir::analyse_intervals(tree, stage);
  ir::analyse_uniformity(tree, false);
  return tree.varying;
}

// Counts from 0 while the condition holds.
Value count_while(Builder& b, const std::function<Value(Value)>& condition) {
  return b.repeat(
      {b.integer(0)}, [&](const Values& n) { return condition(n[0]); },
      [&](const Values& n) {
        return Values{b.op(OPCODE_ADD, {n[0], b.integer(1)})};
      })[0];
}

TEST(Ranges, EveryRuleHoldsForEveryValueInItsOperandsRanges) {
  const Words bounds{kMin, kMin + 1, -(1L << 32), -65, -2,       -1,           0,   1,
                     2,    3,        63,          64,  1L << 31, kMax / 3 + 1, kMax};
  std::mt19937_64 random(1);
  for (int number = OPCODE_NOT; number <= OPCODE_WRAP_INDEX; ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (!Opcode_IsValid(number) || (number > OPCODE_BIT_LENGTH && number != OPCODE_WRAP_INDEX))
      continue;
    const bool is_unary = opcode == OPCODE_NOT || opcode == OPCODE_BIT_LENGTH;
    const bool takes_four =
        opcode == OPCODE_MULTIPLY_MODULO || opcode == OPCODE_MULTIPLY_MODULO_UNSIGNED;
    const int arity = is_unary ? 1 : takes_four ? 4 : 2;
    const Stage stage = store_stage([&](Builder& b) {
      Values operands;
      for (int i = 0; i < arity; ++i) operands.push_back(b.input(i));
      return Values{b.op(opcode, operands)};
    });

    for (int trial = 0; trial < 10'000; ++trial) {
      std::vector<Interval> ranges;
      Words values;
      for (int i = 0; i < arity; ++i) {
        Words three(3, bounds[random() % bounds.size()]);
        for (Word& one : three) one = random() % 2 == 0 ? one : bounds[random() % bounds.size()];
        std::sort(three.begin(), three.end());
        ranges.push_back({three[0], three[2]});
        values.push_back(three[1]);
      }
      const Outcome outcome = interpret(stage.element(), {0, values});
      if (!outcome.fault) {
        ASSERT_TRUE(ir::range_of_result(opcode, stage.element().results(0), ranges)
                        .contains(outcome.results[0]))
            << Opcode_Name(opcode) << testing::PrintToString(values);
      } else if (opcode != OPCODE_DIVIDE && opcode != OPCODE_WRAP_INDEX) {
        ASSERT_TRUE(ir::may_overflow(opcode, ranges[0], ranges[1]));
      }
    }
  }
}

TEST(Ranges, ShortIndicesAndNarrowInputsSpareChecks) {
  Stage stage = store_stage([](Builder& b) {
    return Values{b.op(OPCODE_MULTIPLY, {b.index(), b.input(0)})};
  });
  stage.add_inputs(DTYPE_INT32);
  EXPECT_TRUE(can_fault(stage));
  stage.set_short_indices(true);
  EXPECT_FALSE(can_fault(stage));
  stage.set_inputs(0, DTYPE_INT64);
  EXPECT_TRUE(can_fault(stage));
}

TEST(Ranges, ALoopsGuardBoundsItsCounterInsideAndAfter) {
  const auto squared_count = [](Word limit) {
    return store_stage([&](Builder& b) {
      const Value n = count_while(b, [&](Value counter) {
        return b.op(OPCODE_LESS, {counter, b.integer(limit)});
      });
      return Values{b.op(OPCODE_MULTIPLY, {n, n})};
    });
  };
  EXPECT_FALSE(can_fault(squared_count(500)));
  EXPECT_TRUE(can_fault(squared_count(1L << 32)));
}

TEST(Ranges, AConditionHoldsOnlyInItsArm) {
  const auto stage_with = [](bool in_else) {
    return store_stage([&](Builder& b) {
      b.scratch(TYPE_INTEGER, 4);
      const Value i = b.index();
      const Builder::Code access = [&] { b.add(OPCODE_SCRATCH_STORE, {i, i}); };
      b.branch(
          b.op(OPCODE_LESS, {i, b.integer(4)}), in_else ? [] {} : access, in_else ? access : [] {});
      return Values{i};
    });
  };
  EXPECT_FALSE(can_fault(stage_with(false)));
  EXPECT_TRUE(can_fault(stage_with(true)));
}

TEST(Uniformity, ACounterStaysScalarThoughLanesLeaveAtDifferentTimes) {
  Value counter = 0;
  Value count = 0;
  const std::vector<bool> varying = varying_values(store_stage([&](Builder& b) {
    count = count_while(b, [&](Value n) { return b.op(OPCODE_LESS, {counter = n, b.index()}); });
    return Values{count};
  }));
  EXPECT_FALSE(varying[counter]);
  EXPECT_TRUE(varying[count]);
}

TEST(Uniformity, ABlocksResultVariesOnlyIfLanesChooseDifferently) {
  Values chosen;
  const std::vector<bool> varying = varying_values(store_stage(
      [&](Builder& b) {
        for (const Value x : {b.parameter(0), b.index()}) {
          chosen.push_back(b.block({TYPE_INTEGER}, [&] {
            b.branch(
                b.op(OPCODE_LESS, {x, b.integer(3)}), [&] { b.leave(0, {b.integer(1)}); },
                [&] { b.leave(0, {b.integer(2)}); });
          })[0]);
        }
        return chosen;
      },
      1));
  EXPECT_FALSE(varying[chosen[0]]);
  EXPECT_TRUE(varying[chosen[1]]);
}

// Each carried value takes the next one's, so the analysis finds one more varying per pass.
TEST(Uniformity, AChainTooLongToFollowStillComputesRightly) {
  constexpr int kLinks = 40;
  const Stage stage = store_stage([](Builder& b) {
    const Value i = b.index();
    return Values{b.repeat(
        Values(kLinks, b.integer(0)),
        [&](const Values& v) {
          return b.op(OPCODE_LESS, {v[0], i});
        },
        [&](const Values& v) {
          Values next{b.op(OPCODE_ADD, {v[0], b.integer(1)})};
          next.insert(next.end(), v.begin() + 2, v.end());
          next.push_back(b.op(OPCODE_ADD, {v.back(), i}));
          return next;
        })[1]};
  });
  Client client;
  const Words results = client.fetch(client.run(stage, task_of(60)).chunks(0), 60);
  for (Word i = 0; i < 60; ++i) EXPECT_EQ(results[i], interpret(stage.element(), {i}).results[0]);
}

}  // namespace
}  // namespace pararuby::test
