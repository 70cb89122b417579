#include "support/split/deals.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pararuby::split {
namespace {

// Who gets the front of a deal, and how much of it.
Deal first_holder(Deal deal, const Placement& placement) {
  const std::int64_t index = deal.elements.begin;
  if (const IndexRange own = placement[deal.member].first(index); !own.empty()) {
    deal.elements.end = std::min(deal.elements.end, own.begin <= index ? own.end : own.begin);
    if (own.begin <= index) return deal;
  }
  Deal held{{index, index}};
  std::int64_t unheld_end = deal.elements.end;
  for (std::size_t member = 0; member < placement.size(); ++member) {
    const IndexRange other = placement[member].first(index);
    if (other.empty()) continue;
    if (other.begin > index) {
      unheld_end = std::min(unheld_end, other.begin);
    } else if (other.end > held.elements.end) {
      held = {{index, std::min(other.end, deal.elements.end)}, member};
    }
  }
  return held.elements.empty() ? Deal{{index, unheld_end}, deal.member} : held;
}

}  // namespace

void append(Deals& deals, Deal deal) {
  if (deal.elements.empty()) return;
  if (!deals.empty() && deals.back().member == deal.member) {
    deals.back().elements.end = deal.elements.end;
  } else {
    deals.push_back(deal);
  }
}

std::int64_t end_at_cut(IndexRange elements, std::span<const std::int64_t> cuts) {
  const auto cut = std::ranges::upper_bound(cuts, elements.begin);
  return cut == cuts.end() ? elements.end : std::min(*cut, elements.end);
}

Deals deal_by_weight(IndexRange elements, std::span<const double> weights, std::int64_t grain) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Deals deals;
  double so_far = 0;
  std::int64_t begin = elements.begin;
  for (std::size_t member = 0; member < weights.size(); ++member) {
    so_far += weights[member];
    std::int64_t end = elements.end;
    if (so_far < total) {
      const double count = static_cast<double>(elements.size()) * (so_far / total);
      const std::int64_t cut = elements.begin + std::llround(count) + grain / 2;
      end = so_far > 0 ? std::clamp(cut / grain * grain, begin, end) : begin;
    }
    append(deals, {{std::exchange(begin, end), end}, member});
  }
  return deals;
}

Deals deal_to_holders(const Deals& preferred, const Placement& placement) {
  Deals deals;
  for (Deal rest : preferred) {
    while (!rest.elements.empty()) {
      const Deal deal = first_holder(rest, placement);
      append(deals, deal);
      rest.elements.begin = deal.elements.end;
    }
  }
  return deals;
}

Deals deal_at_cuts(const Deals& preferred, std::span<const std::int64_t> cuts) {
  const std::int64_t last = preferred.back().elements.end;
  Deals deals;
  auto deal = preferred.begin();
  for (std::int64_t begin = deal->elements.begin; begin < last;) {
    const std::int64_t end = end_at_cut({begin, last}, cuts);
    while (deal->elements.end <= begin + (end - begin) / 2) ++deal;
    append(deals, {{std::exchange(begin, end), end}, deal->member});
  }
  return deals;
}

}  // namespace pararuby::split
