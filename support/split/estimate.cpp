#include "support/split/estimate.h"

#include <algorithm>
#include <cmath>

namespace pararuby::split {
namespace {

constexpr double kLeastFixedSeconds = 5e-6;  // for a caller that has no guess
constexpr double kWeightOfNewest = 0.7;
// A piece that was nearly all fixed time sets only a lower limit to the rate.
constexpr double kLeastWorkingPart = 1.0 / 8;
constexpr double kUnlikeRatio = 1.9;
constexpr double kAgreement = 1.3;

bool are_unlike(const Speed::Timing& one, const Speed::Timing& other) {
  return one.elements > kUnlikeRatio * other.elements ||
         other.elements > kUnlikeRatio * one.elements;
}

double intercept(const Speed::Timing& small, const Speed::Timing& large) {
  const double each = (large.seconds - small.seconds) / (large.elements - small.elements);
  return small.seconds - each * small.elements;
}

Speed::Timing mix(const Speed::Timing& old, const Speed::Timing& latest, double weight) {
  return {std::lerp(old.elements, latest.elements, weight),
          std::lerp(old.seconds, latest.seconds, weight)};
}

// Small pieces say little about large ones, but they too wear down an old timing in the end.
Speed::Timing blend(const Speed::Timing& old, const Speed::Timing& total, double pieces) {
  if (pieces == 0) return old;
  const Speed::Timing mean{total.elements / pieces, total.seconds / pieces};
  if (total.elements > 4 * old.elements) return mean;
  return mix(old, mean, std::clamp(total.elements / old.elements / 2, 0.02, 0.75));
}

}  // namespace

Estimate::Estimate(const Speed& recalled, double fixed_seconds, double moving_seconds)
    : recalled_(recalled),
      moving_seconds_(moving_seconds),
      guessed_fixed_seconds_(std::max(fixed_seconds, kLeastFixedSeconds)),
      fixed_seconds_(recalled.fixed_seconds > 0 ? recalled.fixed_seconds : guessed_fixed_seconds_),
      fixed_seconds_measured_(recalled.fixed_seconds > 0),
      unlike_(recalled.unlike) {
  for (const Speed::Timing& timing : {recalled.in_place, recalled.moved}) {
    if (timing.elements > 0) fixed_seconds_ = std::min(fixed_seconds_, timing.seconds);
  }
}

void Estimate::add_piece(double elements, double seconds, bool moved) {
  const Speed::Timing piece{elements, std::max(seconds, kClockResolution)};
  learn_fixed_seconds(piece);
  Tally& tally = tallies_.at(moved ? 1 : 0);
  tally.recent = mix(tally.recent, piece, tally.pieces == 0 ? 1 : kWeightOfNewest);
  tally.total = {tally.total.elements + elements, tally.total.seconds + piece.seconds};
  ++tally.pieces;
  const double logarithm = std::log(rate_of(piece));
  tally.logarithms += elements * logarithm;
  tally.squares += elements * logarithm * logarithm;
  last_ = piece;
  ++pieces_;
}

// The line through two pieces meets the axis at the fixed time. But a stall, or a change in the
// cost of elements, looks just the same, so a third piece has to agree.
void Estimate::learn_fixed_seconds(const Speed::Timing& piece) {
  shortest_seconds_ = std::min(shortest_seconds_, piece.seconds);
  fixed_seconds_ = std::min(fixed_seconds_, shortest_seconds_);
  auto& [older, newer] = unlike_;
  if (!are_unlike(piece, newer)) {
    if (piece.elements == newer.elements) newer = piece;
    return;
  }
  if (older.elements > 0 && are_unlike(piece, older)) {
    std::array three{older, newer, piece};
    std::ranges::sort(three, {}, &Speed::Timing::elements);
    const double shortest = three[0].seconds;
    const auto [low, high] =
        std::minmax({intercept(three[0], three[1]), intercept(three[1], three[2])});
    if (low > shortest / 3 && high < kAgreement * low && low < kAgreement * shortest_seconds_) {
      fixed_seconds_ = std::min({low, shortest, shortest_seconds_});
      fixed_seconds_measured_ = true;
    } else if (high < fixed_seconds_ / 2 && shortest < 4 * fixed_seconds_) {
      fixed_seconds_ = std::min(fixed_seconds_, std::max(guessed_fixed_seconds_, high));
    }
  }
  unlike_ = {newer, piece};
}

double Estimate::rate_of(const Speed::Timing& piece) const {
  return piece.elements /
         std::max(piece.seconds - fixed_seconds_, piece.seconds * kLeastWorkingPart);
}

double Estimate::recalled_rate(bool moved) const {
  const Speed::Timing& timing = moved ? recalled_.moved : recalled_.in_place;
  return timing.elements > 0 ? rate_of(timing) : 0;
}

template <class Measure>
double Estimate::rate_by(const Measure& measure, bool moved) const {
  const auto known_rate = [&](bool kind) {
    const Tally& tally = tallies_.at(kind ? 1 : 0);
    return tally.pieces > 0 ? measure(tally) : recalled_rate(kind);
  };
  if (const double rate = known_rate(moved); rate > 0 || !known()) return rate;
  const double each = 1 / known_rate(!moved);
  return 1 / (moved ? each + moving_seconds_
                    : std::max(each - moving_seconds_, each * kLeastWorkingPart));
}

double Estimate::rate(bool moved) const {
  return rate_by([&](const Tally& tally) { return rate_of(tally.recent); }, moved);
}

double Estimate::usual_rate(bool moved) const {
  return rate_by(
      [](const Tally& tally) { return std::exp(tally.logarithms / tally.total.elements); }, moved);
}

double Estimate::measured_unevenness() const {
  double variance = 0;
  for (const Tally& tally : tallies_) {
    if (tally.pieces == 0) continue;
    const double mean = tally.logarithms / tally.total.elements;
    variance = std::max(variance, tally.squares / tally.total.elements - mean * mean);
  }
  return std::min(std::sqrt(variance), 1.0);
}

double Estimate::unevenness() const {
  return std::max(recalled_.unevenness, measured_unevenness());
}

Speed Estimate::speed() const {
  const auto& [in_place, moved] = tallies_;
  // It takes a few even jobs in a row to forget an uneven one.
  const double kept = pieces_ > 1 ? 0.4 : 1;
  return {.in_place = blend(recalled_.in_place, in_place.total, in_place.pieces),
          .moved = blend(recalled_.moved, moved.total, moved.pieces),
          .fixed_seconds = fixed_seconds_measured_ ? fixed_seconds_ : 0,
          .unlike = unlike_,
          .unevenness = std::max(measured_unevenness(), kept * recalled_.unevenness),
          .seconds = recalled_.seconds + in_place.total.seconds + moved.total.seconds};
}

}  // namespace pararuby::split
