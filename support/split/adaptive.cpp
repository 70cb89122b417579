// Goes on measuring. The indices are dealt out in a few bands, from low to high, in each of which
// every executor has a claim. Neighbours work towards each other in pieces, which shrink towards
// the end of the job, and one that runs out takes over the far end of another's claim. So a wrong
// estimate costs at most one piece, and two executors meet where the best fixed split would be.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/split/forecast.h"
#include "support/split/strategy.h"

namespace pararuby::split {
namespace {

// A band reaches only so far beyond what is done, so that a fault is soon found.
constexpr double kShortestBandSeconds = 0.01;
constexpr double kBandRatio = 3;
constexpr double kBandedPart = 1.0 / 16;  // all above it is one band
constexpr double kProbesPerClaim = 21;    // the first three pieces
constexpr double kGreatestLag = 0.25;     // of a claim in an earlier band, in the time so far

// The rest were tuned with `rake bench:split`. Those that mention unevenness are for its greatest
// value, and matter less as costs prove even.
constexpr double kGrowth = 4;                // from one piece to the next
constexpr double kMostPieces = 256;          // for each executor, before they shrink
constexpr double kShortestPiece = 3;         // in fixed times
constexpr double kShortestSteadyPiece = 16;  // the same, before they shrink
constexpr double kFinestFinish = 0.0005;     // of the job's time; closer than this gains nothing
constexpr double kShrinking =
    4;                           // by unevenness, a closing piece is 1 / (1 + this) of a fair share
constexpr double kWariness = 4;  // the same for the first piece in a new place, of a steady one
constexpr double kLeastUnevenness = 0.05;
constexpr double kHiddenShare = 0.25;  // that unevenness may hide of the others' true share
constexpr double kContrast = 10;       // by which unevenness may make the others seem fast
constexpr double kEnding = 0.03;       // the last part of the elements, in which that doubt fades
constexpr double kLeastGainByMoving = 0.01;  // of the job's time
constexpr std::size_t kMembersSurveyedPerPiece = 8;

class Adaptive final : public Strategy {
 public:
  Adaptive(IndexRange whole, const Executors& executors) : Strategy(whole, executors) {
    recalled_seconds_ = seconds_left();
    std::vector<Member*> holders;
    for (Member& member : members_) {
      if (!member.holds_all) holders.push_back(&member);
    }
    std::ranges::stable_sort(holders, std::greater(), &Member::rate);
    for (Member* member : holders) {
      for (IndexRange part = member->held.first(); !part.empty();
           part = member->held.first(part.end)) {
        pool_.move_within(part, member->claim);
      }
    }
  }

 private:
  // An executor among cheap elements seems fast, and one among costly ones slow. So there are two
  // views of each, and a decision that cannot be undone goes by the safer.
  struct Rates {
    double recent = 0;
    double usual = 0;

    void add(Rates other) { *this = {recent + other.recent, usual + other.usual}; }
  };

  // Sums over the members that are working or expected.
  struct Survey {
    Rates all;
    Rates proven;                          // of those that are busy, and whose speed is known
    double in_hand = 0;                    // elements of their pieces that they have yet to do
    double unevenness = kLeastUnevenness;  // the greatest
  };

  IndexRange choose(Member& member, double now_seconds) override {
    began_ = std::min(began_, now_seconds);
    // Among many, the sums change little from one piece to the next.
    surveyed_ += kMembersSurveyedPerPiece;
    if (surveyed_ >= members_.size() || survey_.all.recent == 0) take_survey(member, now_seconds);

    const bool given_back = !pool_.empty() && pool_.first().begin < dealt_to_;
    if (given_back) deal(static_cast<double>(pool_.count_in({whole_.begin, dealt_to_})), member);
    if (member.claim.empty()) find_work(member, now_seconds);
    if (member.claim.empty()) return {};
    if (!member.estimate.known()) return cut(member.claim, member, probe_size());

    const Rates rates = rates_for(member, near_end(member));
    if (would_finish_last(member, rates)) return {};
    return cut(member.claim, member, piece_size(member, rates, now_seconds));
  }

  static IndexRange near_end(const Member& member) {
    return (member.descends ? tail_of : head_of)(member.claim.first(), 0, member.grain);
  }

  static Rates rates_for(const Member& member, IndexRange indices) {
    const bool moved = member.must_move(indices);
    return {member.estimate.rate(moved), member.estimate.usual_rate(moved)};
  }

  [[nodiscard]] Rates present_rates(const Member& member, double now_seconds) const {
    Rates rates{member.rate(), member.estimate.usual_rate(member.moved)};
    if (!member.estimate.known()) rates = {mean_known_rate(), mean_known_rate()};
    // However fast it was, it is no faster than its unfinished piece shows.
    const double working = now_seconds - member.started - member.estimate.fixed_seconds();
    const auto size = static_cast<double>(member.piece.size());
    if (member.state == State::kBusy && working * rates.recent > size) {
      rates.recent = size / working;
      if (member.estimate.pieces() == 0) rates.usual = rates.recent;
    }
    return rates;
  }

  static double in_hand(const Member& member, double rate, double now_seconds) {
    if (member.state != State::kBusy) return 0;
    const double working = now_seconds - member.started - member.estimate.fixed_seconds();
    return std::max(static_cast<double>(member.piece.size()) - working * rate, 0.0);
  }

  void take_survey(const Member& asking, double now_seconds) {
    surveyed_ = 0;
    survey_ = {};
    for (const Member& member : members_) {
      if (!is_working(member, asking)) continue;
      const Rates rates = present_rates(member, now_seconds);
      survey_.all.add(rates);
      if (member.estimate.known() && member.state == State::kBusy) survey_.proven.add(rates);
      survey_.in_hand += in_hand(member, rates.recent, now_seconds);
      survey_.unevenness = std::max(survey_.unevenness, member.estimate.unevenness());
    }
  }

  [[nodiscard]] double elements_left() const {
    return static_cast<double>(unstarted_) + survey_.in_hand;
  }

  [[nodiscard]] bool would_finish_last(const Member& member, Rates rates) const {
    const auto least = static_cast<double>(std::min(member.grain, member.claim.first().size()));
    const double fixed = member.estimate.fixed_seconds();
    // What the others would do while it did the least that it can.
    const double meanwhile = std::min((fixed + least / rates.recent) * survey_.proven.recent,
                                      (fixed + least / rates.usual) * survey_.proven.usual);
    return busy_ > 0 && meanwhile > elements_left() * doubt();
  }

  // How much slower than they seem the others may prove. To stop is final, so it takes that margin.
  [[nodiscard]] double doubt() const {
    const double part_left = static_cast<double>(unstarted_) / static_cast<double>(whole_.size());
    return 1 +
           kContrast * survey_.unevenness * survey_.unevenness * std::min(part_left / kEnding, 1.0);
  }

  void find_work(Member& member, double now_seconds) {
    Member* lowest = nullptr;
    std::int64_t lowest_in_hand = whole_.end;
    for (Member& other : members_) {
      if (other.state == State::kBusy) lowest_in_hand = std::min(lowest_in_hand, other.piece.begin);
      if (other.claim.empty()) continue;
      if (lowest == nullptr || other.claim.first().begin < lowest->claim.first().begin) {
        lowest = &other;
      }
    }
    if (lowest != nullptr && !lowest->keeps(lowest->claim.first())) {
      // Somebody always works up from the lowest index. Elements above a fault may never end.
      const IndexRange indices = lowest->claim.first();
      const Load load = load_of(*lowest, indices.size(), now_seconds);
      const bool lags = !pool_.empty() && load.seconds > kGreatestLag * (now_seconds - began_);
      if ((lags || indices.begin < lowest_in_hand) && steal(member, load, indices, now_seconds)) {
        return;
      }
    }
    if (!pool_.empty()) deal(band_size(), member);
    if (!member.claim.empty()) return;
    // Its part of the band was too small to count.
    if (!pool_.empty()) return move_lowest(pool_, 0, member.grain, member.claim);
    const Load load = heaviest_load(now_seconds);
    steal(member, load, load.member->claim.last(), now_seconds);
  }

  [[nodiscard]] double band_size() const {
    const auto done = static_cast<double>(whole_.size() - pool_.size());
    double size = std::max(kBandRatio * done, kShortestBandSeconds * survey_.all.usual);
    if (survey_.all.usual == 0) {
      for (const Member& member : members_) size += first_claim(member);
      return std::min(size, static_cast<double>(pool_.size()));
    }
    const bool last = done + size > kBandedPart * static_cast<double>(whole_.size());
    return last ? static_cast<double>(pool_.size()) : size;
  }

  [[nodiscard]] double first_claim(const Member& member) const {
    return kProbesPerClaim * std::max(probe_size(), static_cast<double>(member.grain));
  }

  // Divides the lowest indices of the pool, so that all would finish their claims together.
  void deal(double size, Member& asking) {
    const IndexRange front = pool_.first();
    const auto rate_of = [&](const Member& member) {
      const double rate =
          member.estimate.known() ? rates_for(member, front).usual : mean_known_rate();
      return rate > 0 ? rate : 1;
    };
    std::vector<Member*> takers;
    std::vector<Capacity> capacities;
    for (Member& member : members_) {
      if (!is_working(member, asking)) continue;
      const double claim_rate = member.claim.empty() || !member.estimate.known()
                                    ? rate_of(member)
                                    : rates_for(member, member.claim.first()).usual;
      takers.push_back(&member);
      capacities.push_back({.delay_seconds = static_cast<double>(member.claim.size()) / claim_rate,
                            .rate = rate_of(member),
                            .moving_rate = rate_of(member)});
    }
    const double seconds = seconds_together(capacities, size);

    IndexSet band;
    move_lowest(pool_, size, asking.grain, band);
    dealt_to_ = std::max(dealt_to_, band.last().end);
    bool descends = false;
    for (std::size_t i = 0; i < takers.size() && !band.empty(); ++i) {
      Member& member = *takers[i];
      const double part = capacities[i].elements_in(seconds);
      if (part < static_cast<double>(member.grain) / 2) continue;
      move_lowest(band, part, member.grain, member.claim);
      member.descends = descends && !member.keeps(member.claim.first());
      descends = !descends;
    }
    band.move_all(asking.claim);
  }

  static bool is_working(const Member& member, const Member& asking) {
    return member.state == State::kBusy || member.state == State::kAbsent || &member == &asking;
  }

  // What a member has yet to do.
  struct Load {
    Member* member = nullptr;
    Rates rates;
    double elements = 0;
    double seconds = -1;
  };

  Load load_of(Member& member, std::int64_t claimed, double now_seconds) const {
    constexpr double kLeastRate = 1e-9;  // of one that nothing is known about
    Rates rates = present_rates(member, now_seconds);
    rates.add({kLeastRate, kLeastRate});
    const double elements =
        in_hand(member, rates.recent, now_seconds) + static_cast<double>(claimed);
    return {&member, rates, elements, elements / rates.recent};
  }

  // With the pool empty, some claim is not.
  Load heaviest_load(double now_seconds) {
    Load heaviest;
    for (Member& member : members_) {
      if (member.claim.empty()) continue;
      const Load load = load_of(member, member.claim.size(), now_seconds);
      if (load.seconds > heaviest.seconds) heaviest = load;
    }
    return heaviest;
  }

  // Takes part of a range of another's claim, if that would help.
  bool steal(Member& thief, const Load& load, IndexRange indices, double now_seconds) const {
    Member& victim = *load.member;
    const auto far_end = victim.descends ? head_of : tail_of;
    double size = std::min(first_claim(thief), static_cast<double>(indices.size()) / 2);
    if (thief.estimate.known()) {
      const IndexRange least = far_end(indices, 0, thief.grain);
      const Rates rates = rates_for(thief, least);
      // So much that the two finish together.
      const double head_start = thief.estimate.fixed_seconds() - victim.estimate.fixed_seconds();
      const double elements = load.elements - head_start * load.rates.recent;
      const auto [fewest, most] =
          std::minmax({elements * rates.usual / (rates.usual + load.rates.usual),
                       elements * rates.recent / (rates.recent + load.rates.recent)});
      // Data stays where it is unless moving it gains something.
      const bool gains_little =
          thief.must_move(least) && !victim.must_move(least) &&
          most / load.rates.recent < kLeastGainByMoving * (now_seconds - began_);
      const bool too_small = most * doubt() < static_cast<double>(least.size()) / 2;
      if (victim.state == State::kBusy && (too_small || gains_little)) return false;
      size = (fewest + most) / 2;
    }
    thief.descends = !victim.descends;
    victim.claim.move_within(far_end(indices, size, thief.grain), thief.claim);
    return true;
  }

  // Sizes are shares of the elements rather than lengths of time, so that a piece which turns out
  // to be costly holds up its executor no longer than the like of it would the others.
  [[nodiscard]] double piece_size(const Member& member, Rates rates, double now_seconds) const {
    const double fixed = member.estimate.fixed_seconds();
    const double left = elements_left();
    const double job_seconds =
        now_seconds - began_ + left / std::max(survey_.all.recent, survey_.all.usual);
    const double share =
        std::min({rates.recent / survey_.all.recent, rates.usual / survey_.all.usual, 1.0});
    // The more of the work it does anyway, the less the others can be kept waiting.
    const double risk =
        survey_.unevenness * std::max({1 - share, kHiddenShare * survey_.unevenness, 0.01});
    // Each piece costs its fixed time, and the last may end late by a part of its own length. This
    // many make the two losses equal.
    const double pieces = std::clamp(
        std::sqrt(risk * std::max(job_seconds, recalled_seconds_) / fixed), 1.0, kMostPieces);
    const double rate = std::min(rates.recent, rates.usual);
    const double steady = std::max(share * static_cast<double>(whole_.size()) / pieces,
                                   kShortestSteadyPiece * fixed * rate);
    const double shortest = std::max(kShortestPiece * fixed, kFinestFinish * job_seconds) * rate;
    const double closing = share * left / (1 + std::sqrt(risk) * kShrinking);
    const double size =
        std::max(std::min({steady, closing, trusted_size(member, steady)}), shortest);

    const auto first = static_cast<double>(member.claim.first().size());
    return first < size + std::min(size / 2, shortest) ? first : size;
  }

  // A rate is trusted only so far beyond the piece it came from, and less in a new place.
  [[nodiscard]] double trusted_size(const Member& member, double steady) const {
    const bool follows_on = member.descends ? member.claim.first().end == member.finished.begin
                                            : member.claim.first().begin == member.finished.end;
    const double wary = steady / (1 + kWariness * survey_.unevenness);
    if (member.estimate.pieces() == 0) return wary;
    const double grown = kGrowth * member.estimate.last_piece().elements;
    if (member.estimate.pieces() < 3) return grown;
    return follows_on ? std::max(grown, wary) : wary;
  }

  double recalled_seconds_ = 0;  // how long the job would take, going by earlier ones
  double began_ = std::numeric_limits<double>::max();
  std::int64_t dealt_to_ = 0;  // the end of the last band
  Survey survey_;
  std::size_t surveyed_ = 0;
};

}  // namespace

std::unique_ptr<Splitter> create_adaptive(IndexRange whole, const Executors& executors) {
  return std::make_unique<Adaptive>(whole, executors);
}

}  // namespace pararuby::split
