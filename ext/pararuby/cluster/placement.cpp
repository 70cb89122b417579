#include "ext/pararuby/cluster/placement.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "support/split/splitter.h"

namespace pararuby::cluster {
namespace {

// A column whose entry first + i / period * step stands for element i.
struct Guide {
  const Column* column = nullptr;
  std::int64_t first = 0;
  std::int64_t period = 1;
  std::int64_t step = 1;

  // The first element whose entry is not below this one.
  [[nodiscard]] std::int64_t element_at(std::int64_t entry, IndexRange within) const {
    const std::int64_t periods = (std::max<std::int64_t>(entry - first, 0) + step - 1) / step;
    if (entry == column->size() || periods > within.end / period) return within.end;
    return entry == 0 ? within.begin : std::clamp(periods * period, within.begin, within.end);
  }
};

std::vector<Guide> guides_of(const Pass& pass) {
  std::vector<Guide> guides;
  for (const Pass::Input& input : pass.inputs) guides.push_back({input.column.get(), input.shift});
  for (const Pass::Window& window : pass.windows) {
    if (window.step <= 0 || window.column->size() == 0) continue;
    // A stencil's outputs stay with its inputs, however lopsided its reach is.
    const std::int64_t first = window.step == window.period ? 0 : window.low;
    guides.push_back({window.column.get(), first, window.period, window.step});
  }
  const auto age = [](const Guide& guide) { return guide.column->parts().front().chunk->serial(); };
  std::sort(guides.begin(), guides.end(),
            [&](const Guide& left, const Guide& right) { return age(left) > age(right); });
  return guides;
}

Placement placement_of(const Guide& guide, IndexRange elements, const Members& members) {
  std::unordered_map<const Worker*, std::size_t> positions;
  for (const auto& member : members) positions.emplace(member->worker.get(), positions.size());
  Placement placement(members.size());
  for (const Column::Part& part : guide.column->parts()) {
    const auto element_at = [&](std::size_t byte) {
      const auto entry = static_cast<std::int64_t>(byte / guide.column->element_bytes());
      return guide.element_at(std::clamp(part.begin + entry - part.offset, part.begin, part.end),
                              elements);
    };
    for (const Copy& copy : part.chunk->copies()) {
      const auto found = positions.find(copy.holding->worker().get());
      if (found == positions.end()) continue;
      placement[found->second].add({element_at(copy.begin), element_at(copy.end)});
    }
  }
  return placement;
}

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

Placement placement_of(const Pass& pass, IndexRange elements, const Members& members) {
  for (const Guide& guide : guides_of(pass)) {
    Placement placement = placement_of(guide, elements, members);
    const auto holds_some = [](const auto& held) { return !held.empty(); };
    if (std::any_of(placement.begin(), placement.end(), holds_some)) return placement;
  }
  return Placement(members.size());
}

double bytes_per_element(const Pass& pass) {
  double bytes = 0;
  for (const Pass::Input& input : pass.inputs) {
    bytes += static_cast<double>(input.column->element_bytes());
  }
  for (const Pass::Window& window : pass.windows) {
    bytes += static_cast<double>(window.column->element_bytes()) *
             std::abs(static_cast<double>(window.step) / static_cast<double>(window.period));
  }
  return bytes;
}

void append(Deals& deals, Deal deal) {
  if (deal.elements.empty()) return;
  if (!deals.empty() && deals.back().member == deal.member) {
    deals.back().elements.end = deal.elements.end;
  } else {
    deals.push_back(deal);
  }
}

Deals deal_by_weight(IndexRange elements, std::span<const double> weights) {
  constexpr std::int64_t kGrain = split::Splitter::kFinestGrain;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Deals deals;
  double so_far = 0;
  std::int64_t begin = elements.begin;
  for (std::size_t member = 0; member < weights.size(); ++member) {
    so_far += weights[member];
    std::int64_t end = elements.end;
    if (so_far < total) {
      const double count = static_cast<double>(elements.size()) * (so_far / total);
      end = std::clamp((elements.begin + static_cast<std::int64_t>(count)) / kGrain * kGrain, begin,
                       end);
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
    const auto cut = std::upper_bound(cuts.begin(), cuts.end(), begin);
    const std::int64_t end = cut == cuts.end() ? last : std::min(*cut, last);
    while (deal->elements.end <= begin + (end - begin) / 2) ++deal;
    append(deals, {{std::exchange(begin, end), end}, deal->member});
  }
  return deals;
}

Deals deal_unevenly(IndexRange elements, std::size_t pieces, std::size_t members,
                    std::uint64_t first) {
  Deals deals;
  for (; !elements.empty(); --pieces) {
    const std::uint64_t number = first + deals.size();
    const std::uint64_t scattered = (number + 1) * 0x9e3779b97f4a7c15;  // steps by the golden ratio
    // Each later piece is left an element, as far as they go.
    const std::int64_t longest =
        std::max<std::int64_t>(elements.size() - static_cast<std::int64_t>(pieces - 1), 1);
    const std::int64_t end =
        pieces == 1 ? elements.end
                    : elements.begin + 1 + static_cast<std::int64_t>((scattered >> 8) % longest);
    deals.push_back({{std::exchange(elements.begin, end), end}, number % members});
  }
  return deals;
}

}  // namespace pararuby::cluster
