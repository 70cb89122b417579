#include "support/split/partition.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/split/team.h"

namespace pararuby::split {
namespace {

constexpr double kCallSeconds = 500e-6;  // a guess

// An executor is given no less work than this.
constexpr double kShortestShare = 300e-6;
// The Splitter is used from this long a pass. Without loops all elements cost the same, so it gains
// only by noticing that a worker has changed. And the dozens of chunks that it leaves on each
// worker cost every later pass a call apiece.
constexpr double kLongWithLoops = 0.01;
constexpr double kLongWithoutLoops = 0.25;
constexpr double kLongToMakeChunks = 2;
// A pass that takes this many times as long as it might counts toward moving its data.
constexpr double kImbalance = 1.3;
constexpr double kLeastRegret = 0.02;

double typical_rate(const Speed& speed) {
  const Speed::Timing timing = speed.in_place.elements > 0 ? speed.in_place : speed.moved;
  return timing.seconds > 0 ? timing.elements / timing.seconds : 0;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

class Planner {
 public:
  Planner(const Workload& workload, std::span<const Participant> participants,
          const Placement& placement)
      : workload_(workload),
        elements_(workload.elements),
        size_(static_cast<double>(elements_.size())),
        members_(participants.size()),
        placement_(placement) {
    recall_rates(participants);
  }

  Partition plan(double& regret) const { return is_for_splitter() ? split() : deal(regret); }

 private:
  void recall_rates(std::span<const Participant> participants) {
    double known_rate = 0;
    double known_weight = 0;
    for (const Participant& participant : participants) {
      Speed speed;
      SpeedMemory::Pace pace;
      if (!workload_.kernels.empty()) {
        speed = participant.speeds->recall(workload_.kernels.back());
        pace = participant.speeds->pace(workload_.kernels.back());
        is_familiar_ = is_familiar_ || speed.known();
        if (!speed.known()) speed = participant.speeds->recall(workload_.kernels.front());
      }
      speeds_.push_back(speed);
      weights_.push_back(participant.weight);
      is_settled_.push_back(pace.is_settled);
      rates_.push_back(pace.rate > 0 ? pace.rate : typical_rate(speed));
      known_rate += rates_.back();
      if (rates_.back() > 0) known_weight += weights_.back();
    }
    is_familiar_ = is_familiar_ || !workload_.has_loops;
    is_measured_ = known_weight > 0;
    const double per_weight = is_measured_ ? known_rate / known_weight : 1 / workload_.seconds;
    for (std::size_t i = 0; i < rates_.size(); ++i) {
      if (rates_[i] == 0) rates_[i] = per_weight * weights_[i];
    }
  }

  [[nodiscard]] double held_by(std::size_t member) const {
    return static_cast<double>(placement_[member].size());
  }

  [[nodiscard]] bool is_resident() const {
    double held = 0;
    for (std::size_t member = 0; member < members_; ++member) held += held_by(member);
    return held > size_ / 2;
  }

  [[nodiscard]] double fastest() const { return *std::max_element(rates_.begin(), rates_.end()); }

  [[nodiscard]] bool is_for_splitter() const {
    if (!workload_.suits_many_pieces || !workload_.cuts.empty() ||
        elements_.size() < 2 * Splitter::kFinestGrain) {
      return false;
    }
    if (!is_familiar_ && (!is_measured_ || !is_resident())) return true;
    if (is_resident() && 1 / fastest() < workload_.moving_seconds) return false;
    const double seconds = size_ / sum_of(rates_);
    if (workload_.has_loops) return seconds > kLongWithLoops;
    return seconds > (workload_.makes_chunks ? kLongToMakeChunks : kLongWithoutLoops);
  }

  // The Splitter would feel its way with pieces so short that their calls cost more than they tell.
  [[nodiscard]] std::int64_t grain_for(std::size_t member) const {
    constexpr double kCallsPerGrain = 6;
    constexpr double kFewestGrains = 32;
    const double seconds =
        std::min(kCallsPerGrain * kCallSeconds, size_ / sum_of(rates_) / kFewestGrains);
    const auto groups =
        static_cast<std::int64_t>(seconds * rates_[member]) / Splitter::kFinestGrain;
    return std::max<std::int64_t>(groups, 1) * Splitter::kFinestGrain;
  }

  [[nodiscard]] Partition split() const {
    std::vector<Splitter::Executor> all(members_);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].fixed_seconds = kCallSeconds;
      all[i].moving_seconds = workload_.moving_seconds;
      all[i].held = placement_[i].ranges();
      if (workload_.panel > 0) {
        all[i].grain = workload_.panel;
        all[i].fixed_seconds += static_cast<double>(workload_.panel) / rates_[i] / 2;
      }
      if (!is_familiar_) continue;
      all[i].speed = speeds_[i];
      if (is_measured_ && workload_.panel == 0) all[i].grain = grain_for(i);
    }
    const Team team = choose_team(elements_, std::move(all), workload_.mode);
    if (team.chosen.size() == 1) return {{{elements_, team.chosen.front()}}};
    return {{}, Splitter::create(elements_, team.executors, team.mode), team.chosen};
  }

  // The members' weights, with 0 for those that so short a pass does better without: first those
  // that hold least of it, and then the slowest.
  [[nodiscard]] std::vector<double> weights_of_useful(const std::vector<double>& weights) const {
    const double useful = is_familiar_ ? size_ / fastest() / kShortestShare : size_;
    if (useful >= static_cast<double>(members_)) return weights;
    std::vector<std::size_t> order(members_);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
      return std::pair(held_by(left), weights[left]) > std::pair(held_by(right), weights[right]);
    });
    std::vector<double> chosen(members_);
    for (std::size_t i = 0; i == 0 || static_cast<double>(i + 1) <= useful; ++i) {
      chosen[order[i]] = weights[order[i]];
    }
    return chosen;
  }

  // Of the last to finish, among those whose pace is beyond doubt.
  [[nodiscard]] double seconds_for(const Deals& deals) const {
    std::vector<double> seconds(members_);
    for (const Deal& deal : deals) {
      if (!is_settled_[deal.member]) continue;
      seconds[deal.member] += static_cast<double>(deal.elements.size()) / rates_[deal.member];
    }
    return *std::max_element(seconds.begin(), seconds.end());
  }

  Partition deal(double& regret) const {
    Deals even = deal_by_weight(elements_, weights_of_useful(weights_));
    if (workload_.stays_in_place) even = deal_to_holders(even, placement_);
    if (!workload_.cuts.empty()) return {deal_at_cuts(even, workload_.cuts)};
    const double moving = size_ * workload_.moving_seconds;
    if (even.size() == 1 && moving < kShortestShare) return {even};

    const Deals settled = deal_to_holders(even, placement_);
    const double forecast = is_measured_ && is_familiar_ ? seconds_for(settled) : 0;
    if (forecast == 0) return {settled};
    // Data is moved once its place has cost as much as moving it would. That spreads an iteration
    // to a worker that joins, and never wastes more than it might have saved. Passes that go well
    // wear the cost down, so that chance delays do not add up to a move.
    const double excess = forecast - kImbalance * (size_ / sum_of(rates_) + kShortestShare);
    regret = std::max(regret + excess, 0.0);
    if (excess <= 0 || regret < kLeastRegret + moving) return {settled};
    regret = 0;
    const std::vector<double> weights = weights_by_rates();
    return {.deals = deal_by_weight(elements_, weights_of_useful(weights)), .new_weights = weights};
  }

  [[nodiscard]] std::vector<double> weights_by_rates() const {
    // An executor with next to nothing to do could not show that it has become faster.
    constexpr double kLeastOfFastest = 0.01;
    const double scale = sum_of(weights_) / sum_of(rates_);
    const double least = kLeastOfFastest * fastest();
    std::vector<double> weights = rates_;
    for (double& weight : weights) weight = std::max(weight, least) * scale;
    return weights;
  }

  const Workload& workload_;
  IndexRange elements_;
  double size_;
  std::size_t members_;
  const Placement& placement_;
  bool is_familiar_ = false;  // its cost is known, or can be guessed
  bool is_measured_ = false;
  std::vector<Speed> speeds_;
  std::vector<double> weights_;
  std::vector<double> rates_;
  std::vector<bool> is_settled_;  // of each rate
};

}  // namespace

Partition partition(const Workload& workload, std::span<const Participant> participants,
                    const Placement& placement, double& regret) {
  return Planner(workload, participants, placement).plan(regret);
}

}  // namespace pararuby::split
