// Estimates the ratio once. The range is cut into strata, and every executor times a sample in
// the middle of each, so all are compared on neighbouring elements. Each gap between samples is
// then divided by that ratio, which gives all the same mix of cheap and costly elements.
#include <algorithm>
#include <cmath>
#include <utility>

#include "support/split/forecast.h"
#include "support/split/strategy.h"

namespace pararuby::split {
namespace {

constexpr double kMostStrata = 24;
constexpr double kFewestStrata = 3;
constexpr double kFixedTimesPerStratum = 60;  // a stratum lasts so many, if the job is long enough
constexpr double kGrainsPerStratum = 4;       // for each executor
constexpr double kSampledPart = 0.1;
constexpr double kSampleGrowth = 4;
constexpr int kProbes = 3;  // as many as show the fixed time
// Where the samples on its two sides differ by this factor, a gap is dealt out in several rounds.
constexpr double kEdgeRatio = 2;
constexpr int kRoundsAtEdge = 8;

class Sampled final : public Strategy {
 public:
  Sampled(IndexRange whole, const Executors& executors)
      : Strategy(whole, executors), samplers_(executors.size()) {
    // With nothing remembered, the job is taken to be long.
    double strata = kMostStrata;
    for (const Member& member : members_) {
      const double grains = static_cast<double>(whole.size()) / static_cast<double>(member.grain);
      strata = std::min(strata, grains / kGrainsPerStratum / static_cast<double>(members_.size()));
      if (!member.estimate.known()) continue;
      strata = std::min(strata,
                        seconds_left() / member.estimate.fixed_seconds() / kFixedTimesPerStratum);
    }
    strata_.resize(static_cast<std::size_t>(std::max(strata, kFewestStrata)));
  }

  [[nodiscard]] double share(std::size_t executor) const override {
    return divided_ ? samplers_.at(executor).share : Strategy::share(executor);
  }

 private:
  struct Stratum {
    double rates = 0;  // added up over its samples
    double samples = 0;

    [[nodiscard]] double mean_rate() const { return rates / samples; }
  };

  struct Sampler {
    bool joined = false;
    bool sampling = false;        // whether the piece in hand is a sample
    std::vector<double> rates{};  // in each stratum so far
    double share = 0;
  };

  // A member's part in the division.
  struct Taker {
    Member* member;
    double wanted = 0;
  };

  IndexRange choose(Member& member, double now_seconds) override {
    Sampler& sampler = samplers_[member.number];
    if (!sampler.joined) join(member);
    if (!member.estimate.known()) return cut(pool_, member, probe_size());
    if (std::exchange(sampler.sampling, false)) add_sample(member);
    if (!has_sampled(member.number)) return next_sample(member);

    if (!divided_) {
      // There is no waiting for a slower one's samples.
      if (is_anyone_sampling()) return cut(pool_, member, sample_size(member));
      divide(member, now_seconds);
    }
    return claim_or_leftovers(member);
  }

  // One that comes after the division undoes it.
  void join(const Member& member) {
    samplers_[member.number].joined = true;
    sampling_.push_back(member.number);
    if (!std::exchange(divided_, false)) return;
    for (Member& other : members_) other.claim.move_all(pool_);
  }

  [[nodiscard]] bool has_sampled(std::size_t number) const {
    return samplers_[number].rates.size() == strata_.size();
  }

  bool is_anyone_sampling() {
    while (!sampling_.empty() &&
           (has_sampled(sampling_.back()) || members_[sampling_.back()].state != State::kBusy)) {
      sampling_.pop_back();
    }
    return !sampling_.empty();
  }

  void add_sample(const Member& member) {
    std::vector<double>& rates = samplers_[member.number].rates;
    Stratum& stratum = strata_[rates.size()];
    const Estimate& estimate = member.estimate;
    rates.push_back(estimate.pieces() > 0 ? estimate.rate_of(estimate.last_piece())
                                          : member.rate());
    stratum.rates += rates.back();
    ++stratum.samples;
  }

  IndexRange next_sample(const Member& member) {
    const Estimate& estimate = member.estimate;
    double size = sample_size(member);
    if (estimate.pieces() > 0) {
      const double grown = kSampleGrowth * estimate.last_piece().elements;
      if (estimate.pieces() < kProbes && grown < size) return cut(pool_, member, grown);
      size = std::min(size, kSampleGrowth * grown);
    }
    Sampler& sampler = samplers_[member.number];
    const std::int64_t middle = middle_of(sampler.rates.size());
    const IndexRange sample = cut(pool_, member, size, pool_.first(middle).empty() ? 0 : middle);
    sampler.sampling = !sample.empty();
    return sample;
  }

  // By how it compared with those that have sampled the same stratum, so that all take as long.
  [[nodiscard]] double sample_size(const Member& member) const {
    const std::vector<double>& rates = samplers_[member.number].rates;
    double share = Strategy::share(member.number);
    if (!rates.empty() && strata_[rates.size() - 1].samples > 1) {
      share = rates.back() / strata_[rates.size() - 1].mean_rate() /
              static_cast<double>(members_.size());
    }
    return kSampledPart * share * static_cast<double>(whole_.size()) /
           static_cast<double>(strata_.size());
  }

  [[nodiscard]] std::int64_t middle_of(std::size_t stratum) const {
    const std::int64_t width = whole_.size() / std::ssize(strata_);
    const std::int64_t index =
        whole_.begin + width * static_cast<std::int64_t>(stratum) + width / 2;
    return index / Splitter::kFinestGrain * Splitter::kFinestGrain;
  }

  // Its rate on the whole. How it compared in a stratum is the median of that and the two beside
  // it, since samples that lie on either side of an edge say nothing of the executors.
  [[nodiscard]] double sampled_rate(const Sampler& sampler) const {
    const auto ratio = [&](std::size_t i) { return sampler.rates[i] / strata_[i].mean_rate(); };
    double cost = 0;
    for (std::size_t i = 0; i < strata_.size(); ++i) {
      const std::size_t middle = std::clamp<std::size_t>(i, 1, strata_.size() - 2);
      const auto [low, high] = std::minmax({ratio(middle - 1), ratio(middle + 1)});
      cost += 1 / (std::clamp(ratio(middle), low, high) * strata_[i].mean_rate());
    }
    return static_cast<double>(strata_.size()) / cost;
  }

  [[nodiscard]] Capacity capacity_of(const Member& member, double now_seconds) const {
    double held = member.holds_all ? static_cast<double>(pool_.size()) : 0;
    for (IndexRange part = member.held.first(); !member.holds_all && !part.empty();
         part = member.held.first(part.end)) {
      held += static_cast<double>(pool_.count_in(part));
    }
    const Estimate& estimate = member.estimate;
    // Samples of which only some had to be moved cannot be compared as one series.
    const bool mixed = !member.holds_all && !member.held.empty();
    const double scale =
        mixed ? 1 : sampled_rate(samplers_[member.number]) / estimate.usual_rate(!member.holds_all);
    const double busy_until =
        member.started + static_cast<double>(member.piece.size()) / member.rate();
    const double launches = static_cast<double>(strata_.size()) * estimate.fixed_seconds();
    return {std::max(busy_until - now_seconds, 0.0) + launches, held,
            scale * estimate.usual_rate(false), scale * estimate.usual_rate(true)};
  }

  void divide(const Member& asking, double now_seconds) {
    divided_ = true;
    std::vector<Taker> takers;
    std::vector<Capacity> capacities;
    for (Member& member : members_) {
      samplers_[member.number].share = 0;
      const bool working = member.state == State::kBusy || &member == &asking;
      if (!working || !has_sampled(member.number)) continue;
      takers.push_back({&member});
      capacities.push_back(capacity_of(member, now_seconds));
    }
    const auto elements = static_cast<double>(pool_.size());
    const double seconds = seconds_together(capacities, elements);
    for (std::size_t i = 0; i < takers.size(); ++i) {
      Member& member = *takers[i].member;
      const double quota = capacities[i].elements_in(seconds);
      samplers_[member.number].share = quota < elements ? quota / elements : 1;
      claim_held(member, quota);
      takers[i].wanted = std::max(quota - static_cast<double>(member.claim.size()), 0.0);
    }
    for (std::size_t gap = 0; gap <= strata_.size(); ++gap) deal_gap(gap, takers);
  }

  void claim_held(Member& member, double quota) {
    if (member.holds_all || quota < static_cast<double>(member.grain)) return;
    IndexSet held;
    for (IndexRange part = member.held.first(); !part.empty(); part = member.held.first(part.end)) {
      pool_.move_within(part, held);
    }
    move_lowest(held, quota, member.grain, member.claim);
    held.move_all(pool_);
  }

  // The gap that comes before a stratum's samples, or after the last.
  void deal_gap(std::size_t gap, std::vector<Taker>& takers) {
    const bool last = gap == strata_.size();
    const std::int64_t end = last ? whole_.end : middle_of(gap);
    const double ratio =
        gap == 0 || last ? 1 : strata_[gap].mean_rate() / strata_[gap - 1].mean_rate();
    const bool edge = ratio > kEdgeRatio || ratio < 1 / kEdgeRatio;
    for (int rounds = edge ? kRoundsAtEdge : 1; rounds > 0; --rounds) {
      const std::int64_t count = pool_.count_in({whole_.begin, end}) / rounds;
      if (count > 0) deal(static_cast<double>(count), takers);
      // The order turns round each time, which cancels a steady rise in cost.
      std::reverse(takers.begin(), takers.end());
    }
    if (last) pool_.move_all(std::ranges::max_element(takers, {}, &Taker::wanted)->member->claim);
  }

  // Divides the lowest indices of the pool in proportion to what each still wants.
  void deal(double count, std::vector<Taker>& takers) {
    const double fraction = count / static_cast<double>(pool_.size());
    for (Taker& taker : takers) {
      const double part = taker.wanted * fraction;
      if (part < static_cast<double>(taker.member->grain) / 2) continue;
      const std::int64_t before = pool_.size();
      move_lowest(pool_, part, taker.member->grain, taker.member->claim);
      taker.wanted -= static_cast<double>(before - pool_.size());
    }
  }

  std::vector<Stratum> strata_;
  std::vector<Sampler> samplers_;
  std::vector<std::size_t> sampling_;  // may still list some that have finished
  bool divided_ = false;
};

}  // namespace

std::unique_ptr<Splitter> create_sampled(IndexRange whole, const Executors& executors) {
  return std::make_unique<Sampled>(whole, executors);
}

}  // namespace pararuby::split
