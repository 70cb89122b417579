#include "support/split/laps.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/split/estimate.h"

namespace pararuby::split {
namespace {

using Mode = Splitter::Mode;

constexpr std::int64_t kSampleDivisor = 32;  // a lap is this part of the whole
// Each lap wakes threads and waits for them twice.
constexpr double kShortestLapSeconds = 0.75e-3;
constexpr std::size_t kLapsRemembered = 5;
// A member that would add less than this to the leader's speed is not worth waiting for.
constexpr double kLeastHelp = 0.05;

void add_leg(Lap& lap, IndexRange indices, std::size_t member) {
  if (indices.empty()) return;
  if (!lap.empty() && lap.back().member == member) {
    lap.back().indices.end = indices.end;
  } else {
    lap.push_back({indices, member});
  }
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Laps::Laps(const Team& team, IndexRange whole)
    : team_(team), whole_(whole), left_(whole), ratios_(team.executors.size()) {
  for (const Splitter::Executor& executor : team.executors) {
    rates_.push_back(team.mode == Mode::kFixed ? executor.share : rate_of(executor, whole));
  }
  leader_ = std::max_element(rates_.begin(), rates_.end()) - rates_.begin();
  if (team.mode == Mode::kFixed) return;
  slowest_pace_ = rates_[leader_];
  const double fastest = rates_[leader_] > 0 ? rates_[leader_] : 1;
  for (std::size_t i = 0; i < rates_.size(); ++i) {
    // Earlier jobs count for as much as two laps.
    if (team.mode == Mode::kAdaptive && rates_[i] > 0)
      ratios_[i].assign(2, rates_[i] / fastest / 2);
    rates_[i] = (rates_[i] > 0 ? rates_[i] : fastest) / (i == leader_ ? 1 : 2);
  }
}

Lap Laps::next() {
  if (left_.empty()) return {};
  Lap lap = left_.begin == whole_.begin && should_stay_in_place()
                ? lap_in_place()
                : lap_by_rates({left_.begin, left_.begin + next_size()});
  left_.begin = lap.back().indices.end;
  return lap;
}

void Laps::learn(const Lap& lap) {
  if (left_.empty()) return;
  std::vector<double> elements(rates_.size());
  std::vector<double> seconds(rates_.size());
  double node_seconds = 0;
  double helping_seconds = 0;
  for (const Leg& leg : lap) {
    elements[leg.member] += static_cast<double>(leg.indices.size());
    seconds[leg.member] += std::max(leg.node_seconds + leg.output_seconds, kClockResolution);
    node_seconds += leg.node_seconds;
    if (leg.node_seconds > 0) helping_seconds += leg.node_seconds + leg.output_seconds;
  }
  if (helping_seconds > 0) first_round_part_ = node_seconds / helping_seconds;
  if (elements[leader_] == 0) return;
  const double pace = elements[leader_] / seconds[leader_];
  if (slowest_pace_ == 0 || pace < slowest_pace_) slowest_pace_ = pace;
  for (std::size_t i = 0; i < rates_.size(); ++i) {
    std::vector<double>& ratios = ratios_[i];
    if (ratios.size() == kLapsRemembered) ratios.erase(ratios.begin());
    ratios.push_back(elements[i] > 0 ? elements[i] / seconds[i] / pace : 0);
    rates_[i] = i == leader_ ? 1 : median_of(ratios);
  }

  // A member that is as fast as the leader with two rounds would be faster still with one.
  const std::size_t fastest = std::max_element(rates_.begin(), rates_.end()) - rates_.begin();
  if (fastest != leader_) {
    rates_[leader_] /= 2;
    rates_[fastest] /= std::max(first_round_part_, 1 - first_round_part_);
    leader_ = fastest;
    ratios_.assign(ratios_.size(), {});
  }
}

double Laps::share(std::size_t member) const {
  return rates_[member] / std::accumulate(rates_.begin(), rates_.end(), 0.0);
}

bool Laps::should_stay_in_place() const {
  if (team_.mode == Mode::kFixed) return false;
  const auto all_hold = [&](const Splitter::Executor& executor) {
    return elements_to_move(executor, whole_) == 0;
  };
  if (std::any_of(team_.executors.begin(), team_.executors.end(), all_hold)) return false;
  const auto holds_any = [&](const Splitter::Executor& executor) { return !executor.held.empty(); };
  if (std::none_of(team_.executors.begin(), team_.executors.end(), holds_any)) return false;

  const Splitter::Executor& leader = team_.executors[leader_];
  const double rate = rate_of(leader, whole_);
  const double moving =
      leader.moving_seconds * static_cast<double>(elements_to_move(leader, whole_));
  return rate == 0 || 2 * moving > static_cast<double>(whole_.size()) / rate;
}

// What no member holds goes to whoever has the leg before it.
Lap Laps::lap_in_place() const {
  Lap lap;
  for (std::int64_t next = whole_.begin; next < whole_.end; next = lap.back().indices.end) {
    Leg longest{{next, next}, lap.empty() ? leader_ : lap.back().member};
    std::int64_t next_held = whole_.end;
    for (std::size_t i = 0; i < team_.executors.size(); ++i) {
      for (const IndexRange held : team_.executors[i].held) {
        if (held.begin > next) {
          next_held = std::min(next_held, held.begin);
        } else if (held.end > longest.indices.end) {
          longest = {{next, held.end}, i};
        }
      }
    }
    add_leg(lap, longest.indices.empty() ? IndexRange{next, next_held} : longest.indices,
            longest.member);
  }
  return lap;
}

Lap Laps::lap_by_rates(IndexRange indices) const {
  std::vector<double> rates = rates_;
  for (double& rate : rates) {
    if (team_.mode != Mode::kFixed && rate < kLeastHelp * rates_[leader_]) rate = 0;
  }
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  const std::int64_t grain =
      team_.mode == Mode::kFixed ? team_.executors[leader_].grain : Splitter::kFinestGrain;
  Lap lap;
  double given = 0;
  std::int64_t next = indices.begin;
  const auto give = [&](std::size_t member, double rate) {
    given += rate / total * static_cast<double>(indices.size());
    const std::int64_t size = given < static_cast<double>(indices.size())
                                  ? static_cast<std::int64_t>(given) / grain * grain
                                  : indices.size();
    add_leg(lap, {std::exchange(next, indices.begin + size), indices.begin + size}, member);
  };
  give(leader_, rates[leader_] * first_round_part_);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (i != leader_) give(i, rates[i]);
  }
  add_leg(lap, {next, indices.end}, leader_);
  return lap;
}

std::int64_t Laps::next_size() const {
  std::int64_t least = 0;
  bool has_help = false;
  for (std::size_t i = 0; i < rates_.size(); ++i) {
    least += 2 * team_.executors[i].grain;
    has_help = has_help || (i != leader_ && rates_[i] >= kLeastHelp * rates_[leader_]);
  }
  std::int64_t size = left_.size();
  if (team_.mode == Mode::kFixed || !has_help) return size;
  if (left_.begin == whole_.begin) {
    size /= kSampleDivisor;
  } else if (team_.mode == Mode::kAdaptive) {
    // A leg cannot be taken back, so a lap stakes only so much on the last ones' rates.
    const double shortest =
        std::min(kShortestLapSeconds * slowest_pace_, static_cast<double>(size));
    const auto lap = std::max(whole_.size() / kSampleDivisor, static_cast<std::int64_t>(shortest));
    if (lap < size / 3 * 2) size = lap;
  }
  size = std::max(size, least) / Splitter::kFinestGrain * Splitter::kFinestGrain;
  return left_.size() - size < least ? left_.size() : size;
}

}  // namespace pararuby::split
