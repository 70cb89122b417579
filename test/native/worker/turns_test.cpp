
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "support/system_limits.h"
#include "support/thread_team.h"
#include "worker/sort/sort_threads.h"

namespace pararuby::cpu {
namespace {

// Neither piece of work ends until the team's one helper has come to both, and come back to each.
TEST(Turns, AHelperGoesRoundAllThatIsRunning) {
  if (system_core_limit() < 2) GTEST_SKIP() << "one core has no helpers";
  const ThreadTeam team(2);
  std::atomic<int> first_visits = 0;
  std::atomic<int> second_visits = 0;
  const auto run = [&](std::atomic<int>& visits) {
    const std::thread::id owner = std::this_thread::get_id();
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    team.run(2, [&] {
      if (std::this_thread::get_id() != owner) ++visits;
      while ((first_visits < 2 || second_visits < 2) && !turn_is_over() &&
             std::chrono::steady_clock::now() < give_up) {
        std::this_thread::yield();
      }
    });
  };
  std::thread other(run, std::ref(second_visits));
  run(first_visits);
  other.join();
  EXPECT_GE(first_visits, 2);
  EXPECT_GE(second_visits, 2);
}

// Each sort has items for a minute, unless the helper has worked on both.
TEST(Turns, AHelperGoesRoundSorts) {
  if (system_core_limit() < 2) GTEST_SKIP() << "one core has no helpers";
  constexpr std::int64_t kItems = 60'000;
  const ThreadTeam team(2);
  const CallContext caller;
  std::atomic<bool> helped_first = false;
  std::atomic<bool> helped_second = false;
  std::atomic<std::int64_t> done = 0;
  std::atomic<std::int64_t> waits = 0;
  const auto run = [&](std::atomic<bool>& helped) {
    const std::thread::id owner = std::this_thread::get_id();
    sort::SortThreads(team, 2, caller).for_each(kItems, [&](std::int64_t /*item*/) {
      ++done;
      if (std::this_thread::get_id() != owner) helped = true;
      if (helped_first && helped_second) return;
      ++waits;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  };
  std::thread other(run, std::ref(helped_second));
  run(helped_first);
  other.join();
  EXPECT_EQ(done, 2 * kItems);
  EXPECT_LT(waits, kItems);
}

}  // namespace
}  // namespace pararuby::cpu
