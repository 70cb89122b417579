#include "worker/schedule/splitter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

namespace pararuby::schedule {
namespace {

constexpr std::int64_t kElements = 100'000'000;

// The share of all the work that lies in the first fraction of the elements.
using Profile = std::function<double(double)>;

double even(double x) { return x; }
double ramped(double x) { return x * x; }
double clustered(double x) { return 0.2 * x + 0.8 * std::clamp((x - 0.6) / 0.1, 0.0, 1.0); }

struct Simulation {
  double seconds = 0;
  std::vector<Stretch> pieces;
};

// In virtual time. An executor of speed 1 would take a second for the whole.
Simulation simulate(const std::vector<double>& speeds, const Profile& profile,
                    Stretch whole = {0, kElements}) {
  constexpr double kNever = std::numeric_limits<double>::max();
  const auto work_before = [&](std::int64_t index) {
    return profile(static_cast<double>(index - whole.begin) / static_cast<double>(whole.size()));
  };
  Splitter splitter(whole, speeds.size());
  Simulation simulation;
  std::vector<double> free_at(speeds.size());
  for (auto next = free_at.begin(); *next < kNever;
       next = std::min_element(free_at.begin(), free_at.end())) {
    const std::size_t executor = next - free_at.begin();
    simulation.seconds = *next;
    const Stretch piece = splitter.next(executor, *next);
    if (!piece.empty()) simulation.pieces.push_back(piece);
    *next = piece.empty()
                ? kNever
                : *next + (work_before(piece.end) - work_before(piece.begin)) / speeds[executor];
  }
  return simulation;
}

TEST(Splitter, FinishesWithinFivePercentOfAPerfectSplit) {
  for (const std::vector<double>& speeds : std::vector<std::vector<double>>{
           {1, 1}, {1, 3}, {10, 1}, {1, 100}, {100, 1}, {1, 2, 30, 4}}) {
    const double perfect = 1 / std::accumulate(speeds.begin(), speeds.end(), 0.0);
    int number = 0;
    for (const Profile profile : {even, ramped, clustered}) {
      const Simulation simulation = simulate(speeds, profile);
      EXPECT_LT(simulation.seconds, 1.05 * perfect)
          << testing::PrintToString(speeds) << ", profile " << number;
      EXPECT_LT(simulation.pieces.size(), 200 * speeds.size());
      ++number;
    }
  }
}

TEST(Splitter, HandsOutEveryIndexOnceAndInOrder) {
  constexpr std::int64_t kTop = std::numeric_limits<std::int64_t>::max();
  for (const Stretch whole :
       {Stretch{0, 1}, Stretch{5, 70}, Stretch{3, 100'003}, Stretch{1, kTop}}) {
    std::int64_t next = whole.begin;
    for (const Stretch piece : simulate({1, 7, 1000}, ramped, whole).pieces) {
      EXPECT_EQ(piece.begin, next);
      next = piece.end;
    }
    EXPECT_EQ(next, whole.end);
  }
}

TEST(Splitter, PiecesShrinkTowardTheEnd) {
  const std::vector<Stretch> pieces = simulate({1, 1}, even).pieces;
  EXPECT_GT(pieces[pieces.size() / 3].size(), 20 * pieces.back().size());
}

TEST(Splitter, ClockThatStandsStillDoesNoHarm) {
  Splitter splitter({0, 1000}, 2);
  std::int64_t given = 0;
  for (int turn = 0; turn < 100; ++turn) given += splitter.next(turn % 2, 0).size();
  EXPECT_EQ(given, 1000);
}

}  // namespace
}  // namespace pararuby::schedule
