// How well the Splitter shares work. Nothing here reads a clock.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "bench/split/models.h"
#include "support/split/speed_memory.h"

namespace pararuby::simulation {
namespace {

using Mode = Splitter::Mode;
using split::worth_using;

constexpr std::int64_t kBillion = 1'000'000'000;

// Together they take a second over a billion elements.
std::vector<Device> steady_pair(double speed_ratio) {
  return pair_of(kModels[0], kPrimitives[0], speed_ratio, kBillion, 1);
}

// An executor that has been timed at this rate.
Splitter::Executor timed(double rate) {
  return {.fixed_seconds = 10e-6, .speed = {.in_place = {rate, 1}, .seconds = 1}};
}

TEST(Adaptive, IsWithinFivePercentOfTheBestFixedSplitWhenWarm) {
  for (const Model& model : kModels) {
    for (const Costs& costs : kCosts) {
      for (const double ratio : kSpeedRatios) {
        const Work work{kBillion, costs.cost};
        const std::vector<Device> pair = pair_of(model, kPrimitives[0], ratio, kBillion, 1);
        const double best = best_fixed_split(pair, work).seconds;
        Machine machine(pair);
        SCOPED_TRACE(testing::Message() << model.name << ", " << costs.shape << ", " << ratio);
        EXPECT_LT(machine.run(work, Mode::kAdaptive).seconds, 1.15 * best);
        double seconds = 0;
        for (int job = 0; job < 4; ++job) seconds += machine.run(work, Mode::kAdaptive).seconds / 4;
        EXPECT_LT(seconds, 1.05 * best);
      }
    }
  }
}

TEST(Sampled, FindsTheRatioOfSteadyDevices) {
  for (const Costs& costs : kCosts) {
    for (const double ratio : kSpeedRatios) {
      SCOPED_TRACE(testing::Message() << costs.shape << ", " << ratio);
      const auto run = Machine(steady_pair(ratio)).run({kBillion, costs.cost}, Mode::kSampled);
      EXPECT_NEAR(run.shares[1] / run.shares[0], ratio, 0.1 * ratio);
      EXPECT_LT(run.seconds, 1.05);
    }
  }
}

TEST(Sampled, DoesNotFollowADeviceThatSlowsButAdaptiveDoes) {
  std::vector<Device> pair = steady_pair(1);
  pair[0].slows_at = 0.5;
  pair[0].slowdown = 4;
  EXPECT_NEAR(Machine(pair).run({kBillion}, Mode::kSampled).shares[0], 0.5, 0.01);
  EXPECT_NEAR(Machine(pair).run({kBillion}, Mode::kAdaptive).shares[0], 0.2, 0.02);
}

TEST(Fixed, GivesEachItsShareInOrderAndWaitsForIt) {
  const auto splitter =
      Splitter::create({0, 64'000}, {{.share = 0.7}, {.share = 0}, {.share = 0.3}}, Mode::kFixed);
  EXPECT_EQ(splitter->next(0, 0).end, 44'800);
  EXPECT_TRUE(splitter->next(0, 1).empty());
  EXPECT_TRUE(splitter->next(1, 1).empty());
  EXPECT_EQ(splitter->next(2, 2).size(), 19'200);
  splitter->fail(2);
  EXPECT_EQ(splitter->next(1, 3).size(), 19'200);
}

TEST(Adaptive, KeepsAnExecutorsPiecesTogether) {
  for (const Costs& costs : kCosts) {
    const auto run = Machine(steady_pair(3)).run({kBillion, costs.cost}, Mode::kAdaptive);
    EXPECT_GT(run.pieces.size(), 100) << costs.shape;
    EXPECT_LE(run.ranges_of(0).size(), 6) << costs.shape;
  }
}

TEST(Splitter, LeavesDataWhereItIs) {
  for (const Mode mode : {Mode::kAdaptive, Mode::kSampled}) {
    std::vector<Device> pair = steady_pair(3);
    for (Device& device : pair) device.transfer_seconds = device.told.moving_seconds = 5e-9;
    pair[0].told.held = {{kBillion / 4 * 3, kBillion}};
    pair[1].told.held = {{0, kBillion / 4 * 3}};
    // Moving it all would take over 2 s. Samples are taken everywhere, so some of them move.
    EXPECT_LT(Machine(pair).run({kBillion}, mode).seconds, mode == Mode::kAdaptive ? 1.01 : 1.3);
  }
}

TEST(Adaptive, MovesDataTowardsAFasterDeviceJobByJob) {
  std::vector<Device> pair = steady_pair(9);
  for (Device& device : pair) device.transfer_seconds = device.told.moving_seconds = 5e-9;
  pair[0].told.held = {{0, kBillion}};
  Machine machine(pair);
  auto run = machine.run_automatically({kBillion});
  EXPECT_GT(run.seconds, 3);
  for (int job = 0; job < 10; ++job) {
    machine.keep_outputs(run);
    run = machine.run_automatically({kBillion});
  }
  EXPECT_LT(run.seconds, 1.05);
}

TEST(Adaptive, EndsSoonAfterAFaultAtALowIndex) {
  for (const double ratio : {0.01, 1.0, 100.0}) {
    for (const double where : {0.0, 1e-5, 1e-4, 1e-3, 1e-2}) {
      // The whole would take 1,000 s.
      const Work work{1000 * kBillion, even, static_cast<std::int64_t>(where * 1000 * kBillion)};
      Machine machine(steady_pair(ratio));
      for (int job = 0; job < 2; ++job) {
        EXPECT_LT(machine.run(work, Mode::kAdaptive).seconds, 0.5 + 5 * where * 1000)
            << ratio << ", " << where << ", job " << job;
      }
    }
  }
}

TEST(Adaptive, ReachesEveryIndexBelowAPieceThatNeverEnds) {
  const auto splitter = Splitter::create({0, kBillion}, {timed(1e9), timed(1e9)});
  splitter->next(0, 0);
  const IndexRange stuck = splitter->next(1, 0);
  double now = 0;
  IndexRange piece;
  do {
    const IndexRange before = piece;
    piece = splitter->next(0, now += static_cast<double>(piece.size()) / 1e9 + 1e-5);
    ASSERT_TRUE(before.empty() || piece.begin == before.end);
  } while (piece.end != stuck.begin);
}

TEST(Splitter, MakesUseOfAnExecutorThatComesLate) {
  std::vector<Device> pair = steady_pair(9);
  pair[1].arrives_at = 5;  // half is done by then
  for (const Mode mode : {Mode::kAdaptive, Mode::kSampled}) {
    EXPECT_LT(Machine(pair).run({kBillion}, mode).seconds, 5.6);
  }
  pair[1].arrives_at = 1000;
  EXPECT_LT(Machine(pair).run({kBillion}, Mode::kAdaptive).seconds, 10.1);
}

TEST(Splitter, LeavesOutFirstUse) {
  const auto splitter = Splitter::create({0, kBillion}, std::vector<Splitter::Executor>(2));
  const std::int64_t size = splitter->next(0, 0).size();
  ASSERT_EQ(splitter->next(1, 0).size(), size);
  EXPECT_EQ(splitter->seconds_left(), 0);
  splitter->next(0, 1);
  splitter->leave_out(1, 9);
  splitter->next(1, 10);
  EXPECT_NEAR(splitter->share(1), 0.5, 0.01);
  const double seconds = kBillion / (2.0 * static_cast<double>(size));
  EXPECT_NEAR(splitter->seconds_left(), seconds, 0.01 * seconds);
}

TEST(Splitter, LearnsAFixedTimeThatWasGuessedWrong) {
  const auto splitter = Splitter::create({0, kBillion}, {{.fixed_seconds = 1e-5}});
  double now = 0;
  for (IndexRange piece; !(piece = splitter->next(0, now)).empty();) {
    now += 1e-3 + static_cast<double>(piece.size()) / 1e9;
  }
  EXPECT_NEAR(splitter->speed(0).fixed_seconds, 1e-3, 1e-5);
}

TEST(Splitter, SharesAmongAThousand) {
  std::vector<Device> devices(1000);
  double rate = 0;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    devices[i] = {.rate = 1e8 * static_cast<double>(1 + i % 10), .launch_seconds = 200e-6};
    devices[i].told.fixed_seconds = 150e-6;
    rate += devices[i].rate;
  }
  const Work work{static_cast<std::int64_t>(rate), rising};
  const auto run = Machine(devices).run(work, Mode::kAdaptive);
  EXPECT_LT(run.seconds, 1.1);
  EXPECT_LT(run.pieces.size(), 300 * devices.size());
}

TEST(WorthUsing, IsNeverMuchSlowerThanTheBestDeviceAtAnySize) {
  for (const double ratio : {0.01, 1.0, 3.0, 100.0}) {
    const std::vector<Device> pair = steady_pair(ratio);
    Machine machine(pair);
    for (int step = -8; step <= 8; ++step) {
      const Work work{static_cast<std::int64_t>(std::pow(10, 9 - std::abs(step)))};
      const double best = std::min(Machine(pair).run_alone(work, 0).seconds,
                                   Machine(pair).run_alone(work, 1).seconds);
      for (int job = 0; job < 3; ++job) machine.run_automatically(work);
      EXPECT_LE(machine.run_automatically(work).seconds, std::max(1.05 * best, best + 50e-6))
          << ratio << ", " << work.elements;
    }
  }
}

TEST(WorthUsing, SharesOnlyALongJob) {
  const std::vector executors{timed(1e9), timed(2e9)};
  EXPECT_EQ(worth_using({0, 100'000}, executors), std::vector<std::size_t>{1});
  EXPECT_EQ(worth_using({0, 10'000'000}, executors), (std::vector<std::size_t>{0, 1}));
}

TEST(WorthUsing, StartsADeviceOnlyOnceTheKernelHasCostAsMuch) {
  std::vector<Splitter::Executor> executors{{}, {.grain = 1 << 16, .start_seconds = 5}};
  EXPECT_EQ(worth_using({0, kBillion}, executors).size(), 1);
  executors[0] = timed(1e9);
  EXPECT_EQ(worth_using({0, kBillion}, executors).size(), 1);
  EXPECT_EQ(worth_using({0, 10 * kBillion}, executors).size(), 2);
  executors[0].speed.seconds = 10;
  EXPECT_EQ(worth_using({0, kBillion}, executors).size(), 2);
  EXPECT_EQ(worth_using({0, 1000}, executors), std::vector<std::size_t>{0});
}

TEST(WorthUsing, DoesNotMoveDataForNextToNothing) {
  std::vector executors{timed(1e9), timed(1e11)};
  for (auto& executor : executors) executor.moving_seconds = 1e-9;
  executors[1].held = {{0, 100 * kBillion}};
  EXPECT_EQ(worth_using({0, 100 * kBillion}, executors), std::vector<std::size_t>{1});
}

TEST(SpeedMemory, KeepsTheKernelsInUseAndForgetsTheRest) {
  split::SpeedMemory memory;
  memory.remember(0, 1000, 1);
  for (std::uint64_t kernel = 1; kernel < 3 * split::SpeedMemory::kKernels; ++kernel) {
    memory.remember(kernel, 1000, 1);
    memory.remember(1, 1000, 1);
  }
  EXPECT_FALSE(memory.recall(0).known());
  EXPECT_EQ(memory.recall(1).seconds, 3 * split::SpeedMemory::kKernels);
}

}  // namespace
}  // namespace pararuby::simulation
