// Iterations on modelled workers, in virtual time.
#include "support/split/partition.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

namespace pararuby::split {
namespace {

constexpr std::int64_t kSize = 1 << 20;

// Each pass reads what the last one made, where that made it.
class Iteration {
 public:
  Workload workload{.elements = {0, kSize},
                    .kernels = {1},
                    .seconds = 1e-8,
                    .moving_seconds = 8e-9,
                    .makes_chunks = true};
  std::vector<double> seconds_for_one;  // by worker
  int moves = 0;

  void add_worker(double seconds) {
    seconds_for_one.push_back(seconds);
    participants_.push_back({&speeds_.emplace_back()});
    placement_.emplace_back();
  }

  [[nodiscard]] double share(std::size_t worker) const {
    return static_cast<double>(placement_[worker].size()) /
           static_cast<double>(workload.elements.size());
  }

  Partition plan() { return partition(workload, participants_, placement_, regret_); }

  void run(int passes) {
    for (; passes > 0; --passes) {
      const Partition planned = plan();
      ASSERT_FALSE(planned.splitter);
      moves += planned.new_weights.empty() ? 0 : 1;
      for (std::size_t i = 0; i < planned.new_weights.size(); ++i)
        participants_[i].weight = planned.new_weights[i];
      std::ranges::fill(placement_, IndexSet());
      for (const auto& [elements, worker] : planned.deals) {
        placement_[worker].add(elements);
        speeds_[worker].remember(1, elements.size(),
                                 static_cast<double>(elements.size()) * seconds_for_one[worker]);
      }
    }
  }

 private:
  std::deque<SpeedMemory> speeds_;
  std::vector<Participant> participants_;
  Placement placement_;
  double regret_ = 0;
};

Iteration on_workers(const std::vector<double>& seconds) {
  Iteration iteration;
  for (const double each : seconds) iteration.add_worker(each);
  return iteration;
}

TEST(Partition, DataOnEqualWorkersStaysThroughAPassThatIsHeldUp) {
  Iteration iteration = on_workers({1e-8, 1e-8});
  iteration.run(5);
  iteration.seconds_for_one[1] = 1e-6;
  iteration.run(1);
  iteration.seconds_for_one[1] = 1e-8;
  iteration.run(50);
  EXPECT_EQ(iteration.moves, 0);
  EXPECT_EQ(iteration.share(1), 0.5);
}

TEST(Partition, DataMovesOnceFromAWorkerThatStaysSlow) {
  Iteration iteration = on_workers({1e-8, 4e-8});
  iteration.run(50);
  EXPECT_EQ(iteration.moves, 1);
  EXPECT_NEAR(iteration.share(1), 0.2, 0.001);
}

TEST(Partition, AnIterationSpreadsToAWorkerThatJoins) {
  Iteration iteration = on_workers({1e-8});
  iteration.run(5);
  iteration.add_worker(1e-8);
  iteration.run(1);
  EXPECT_EQ(iteration.share(1), 0);
  iteration.run(20);
  EXPECT_NEAR(iteration.share(1), 0.5, 0.001);
}

TEST(Partition, AShortPassGoesToOneWorker) {
  Iteration iteration = on_workers({1e-8, 1e-8, 1e-8});
  iteration.workload.elements = {0, 1000};
  iteration.run(3);
  EXPECT_EQ(iteration.share(0), 1);
}

TEST(Partition, ANewKernelWithLoopsGoesByTheSplitterUnlessItMayNotBeCut) {
  Iteration iteration = on_workers({1e-8, 1e-8});
  iteration.workload.has_loops = true;
  EXPECT_TRUE(iteration.plan().splitter);
  const std::vector<std::int64_t> cuts{1000, 600'001};
  iteration.workload.cuts = cuts;
  const Deals deals = iteration.plan().deals;
  ASSERT_EQ(deals.size(), 2);
  EXPECT_EQ(deals[0].elements.end, 600'001);
}

}  // namespace
}  // namespace pararuby::split
