#include "support/split/team.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/split/estimate.h"

namespace pararuby::split {
namespace {

// Pieces that have to be merged afterwards are a poor return for less help than this.
constexpr double kLeastHelpInOnePiece = 0.25;
// What an executor of unknown speed gets, beside one whose speed is known.
constexpr double kTrialShare = 0.125;

Team in_one_piece_each(Team team, IndexRange whole) {
  std::vector<double> rates;
  for (const Splitter::Executor& executor : team.executors)
    rates.push_back(rate_of(executor, whole));
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  const std::size_t fastest = std::ranges::max_element(rates) - rates.begin();
  if (std::ranges::min(rates) > 0 && rates[fastest] > total * (1 - kLeastHelpInOnePiece)) {
    return {{team.chosen[fastest]}, {team.executors[fastest]}};
  }
  for (std::size_t i = 0; i < rates.size(); ++i) {
    team.executors[i].share = rates[i] > 0 ? rates[i] : total > 0 ? total * kTrialShare : 1;
  }
  team.mode = Splitter::Mode::kFixed;
  return team;
}

}  // namespace

Team choose_team(IndexRange whole, Executors candidates, Splitter::Mode mode,
                 bool suits_many_pieces) {
  const bool is_fixed = mode == Splitter::Mode::kFixed;
  Team team{is_fixed ? std::vector<std::size_t>() : worth_using(whole, candidates), {}, mode};
  for (std::size_t i = 0; is_fixed && i < candidates.size(); ++i) {
    if (candidates[i].share > 0) team.chosen.push_back(i);
  }
  for (const std::size_t i : team.chosen) team.executors.push_back(std::move(candidates[i]));
  return is_fixed || suits_many_pieces ? team : in_one_piece_each(team, whole);
}

std::int64_t elements_to_move(const Splitter::Executor& executor, IndexRange indices) {
  if (executor.moving_seconds == 0) return 0;
  std::int64_t elements = indices.size();
  for (const IndexRange held : executor.held) {
    elements -= std::max<std::int64_t>(
        std::min(held.end, indices.end) - std::max(held.begin, indices.begin), 0);
  }
  return elements;
}

double rate_of(const Splitter::Executor& executor, IndexRange indices) {
  if (!executor.speed.known()) return 0;
  const Estimate estimate(executor.speed, executor.fixed_seconds, executor.moving_seconds);
  const double moved = static_cast<double>(elements_to_move(executor, indices)) /
                       static_cast<double>(indices.size());
  return 1 / (moved / estimate.rate(true) + (1 - moved) / estimate.rate(false));
}

}  // namespace pararuby::split
