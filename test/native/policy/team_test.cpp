// Who shares a job, and how a scan goes in laps, in virtual time.
#include "support/split/team.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/split/laps.h"

namespace pararuby::split {
namespace {

constexpr IndexRange kWhole{0, 1'000'000'000};

Splitter::Executor known_at(double rate) { return {.speed = {.in_place = {rate, 1}}}; }

// A leg takes as long for its nodes as for its outputs, and each round waits for its slowest
// member.
double seconds_to_scan(const std::vector<double>& rates, Splitter::Mode mode) {
  const Team team{{}, Executors(rates.size()), mode};
  Laps laps(team, kWhole);
  double seconds = 0;
  std::int64_t next = kWhole.begin;
  for (Lap lap = laps.next(); !lap.empty(); lap = laps.next()) {
    std::vector<double> first_round(rates.size());
    std::vector<double> second_round(rates.size());
    for (Leg& leg : lap) {
      EXPECT_EQ(leg.indices.begin, next);
      next = leg.indices.end;
      leg.output_seconds = static_cast<double>(leg.indices.size()) / rates[leg.member];
      if (&leg != &lap.front() && &leg != &lap.back()) leg.node_seconds = leg.output_seconds;
      first_round[leg.member] += leg.node_seconds;
      (&leg == &lap.front() ? first_round : second_round)[leg.member] += leg.output_seconds;
    }
    seconds += std::ranges::max(first_round) + std::ranges::max(second_round);
    laps.learn(lap);
  }
  EXPECT_EQ(next, kWhole.end);
  return seconds;
}

TEST(Laps, EachHelperAddsAboutHalfItsSpeed) {
  for (const Splitter::Mode mode : {Splitter::Mode::kAdaptive, Splitter::Mode::kSampled}) {
    EXPECT_NEAR(seconds_to_scan({1e9, 1e9, 1e9}, mode), 1 / 2.0, 0.02);
  }
}

TEST(Laps, TheFastestTakesTheLeadThoughNothingWasKnownOfIt) {
  EXPECT_NEAR(seconds_to_scan({1e9, 4e9}, Splitter::Mode::kAdaptive), 1 / 4.5, 0.04);
}

TEST(Team, AJobOfFewPiecesIsDividedOnceBySpeedOrLeftToOneThatIsFarFaster) {
  const auto team_for = [](double second_rate) {
    return choose_team(kWhole, {known_at(1e9), known_at(second_rate)}, Splitter::Mode::kAdaptive,
                       false);
  };
  const Team shared = team_for(2e9);
  ASSERT_EQ(shared.chosen.size(), 2);
  EXPECT_EQ(shared.mode, Splitter::Mode::kFixed);
  EXPECT_NEAR(shared.executors[1].share / shared.executors[0].share, 2, 0.01);
  EXPECT_EQ(team_for(9e9).chosen, std::vector<std::size_t>{1});
}

TEST(Team, AFixedSplitLeavesOutThoseWithNoShare) {
  const Team team = choose_team(kWhole, {{.share = 0}, {.share = 1}}, Splitter::Mode::kFixed);
  EXPECT_EQ(team.chosen, std::vector<std::size_t>{1});
}

}  // namespace
}  // namespace pararuby::split
