#include "ext/pararuby/cluster/dispatch/placement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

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
  std::ranges::sort(guides, std::greater(), age);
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

}  // namespace

Placement placement_of(const Pass& pass, IndexRange elements, const Members& members) {
  for (const Guide& guide : guides_of(pass)) {
    Placement placement = placement_of(guide, elements, members);
    if (!std::ranges::all_of(placement, &IndexSet::empty)) return placement;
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

}  // namespace pararuby::cluster
