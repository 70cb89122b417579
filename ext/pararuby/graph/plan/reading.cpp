// How a fused pass reads data: as an input, through a window, or as a table.
#include <algorithm>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/fusion.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

constexpr std::int64_t kWideReach = std::int64_t{1} << 20;

// A window is put together again at each seam between chunks, and a table only once.
bool is_better_whole(const cluster::Column& column, std::int64_t width) {
  return column.size() > kWideReach && width > column.size() / 2 &&
         column.segment(0, column.size()).end < column.size();
}

}  // namespace

Values Fusion::read(const Step& step) {
  const Stored* stored = step.state.stored.get();
  const Place& place = places_[step.place];
  if (stored != nullptr && stored->faults) {
    const Value entry = read_column(stored->faults, place);
    const Value failed = element().less(element().constant(0), entry);
    element().check({failed, stage_key_.defers_faults ? entry : place.value},
                    v1::FAULT_KIND_DEFERRED, site_of_step(steps_.size()));
  }
  Values values;
  for (const auto& column : stored != nullptr ? stored->columns : stand_ins(step.node)) {
    values.push_back(read_column(column, place));
  }
  return values;
}

bool Fusion::is_missing(const Node& node, const Node::State& state) const {
  return std::holds_alternative<Barrier>(state.recipe->operation) ||
         buffers_->contains(node.serial());
}

// Empty columns, for `bind` to replace.
const cluster::Columns& Fusion::stand_ins(const NodePtr& node) {
  cluster::Columns& columns = stand_ins_[node.get()];
  if (columns.empty()) {
    missing_.push_back(node);
    columns = nothing_of(node->type()).columns;
  }
  return columns;
}

bool Fusion::bind(const Buffers& buffers) {
  for (const NodePtr& node : missing_) {
    const std::shared_ptr<const Stored> stored = state_of(*node, buffers).stored;
    if (!stored || stored->faults || node->size() >= kShortLimit) return false;
    const auto replace = [&](std::shared_ptr<cluster::Column>& column) {
      const cluster::Columns& own = stand_ins_.at(node.get());
      const auto found = std::ranges::find(own, column);
      if (found != own.end()) column = stored->columns[found - own.begin()];
    };
    for (cluster::Pass::Input& input : pass_.inputs) replace(input.column);
    for (cluster::Pass::Window& window : pass_.windows) replace(window.column);
    std::ranges::for_each(pass_.tables, replace);
  }
  return std::ranges::none_of(pass_.windows, [](const cluster::Pass::Window& window) {
    return is_better_whole(*window.column, window.high - window.low);
  });
}

Value Fusion::read_column(const std::shared_ptr<cluster::Column>& column, const Place& place) {
  const v1::Type type = traits_of(column->dtype()).type;
  if (place.shift) {
    stage_key_.inputs.push_back(column->dtype());
    pass_.inputs.push_back({column, *place.shift});
    return element().compute(v1::OPCODE_INPUT, type, {}, std::ssize(pass_.inputs) - 1);
  }
  const std::optional<Reach>& reach = place.reach;
  if (!reach || !reach->fits_window(root_->size()) ||
      is_better_whole(*column, reach->high - reach->low)) {
    const auto number = static_cast<std::int64_t>(table(column));
    return element().compute(v1::OPCODE_LOAD, type, {place.value}, number);
  }
  const auto number = static_cast<std::int64_t>(window(
      {column, reach->period, reach->step, reach->low, reach->high, place.unwrapped.has_value()}));
  if (place.distance) {
    return element().compute(v1::OPCODE_NEIGHBOUR, type, {*place.distance}, number);
  }
  return element().compute(v1::OPCODE_WINDOW_LOAD, type, {place.unwrapped.value_or(place.value)},
                           number);
}

std::size_t Fusion::table(const std::shared_ptr<cluster::Column>& column) {
  const auto found = std::find(pass_.tables.begin(), pass_.tables.end(), column);
  if (found != pass_.tables.end()) return found - pass_.tables.begin();
  stage_key_.tables.push_back(column->dtype());
  pass_.tables.push_back(column);
  return pass_.tables.size() - 1;
}

std::size_t Fusion::window(const cluster::Pass::Window& wanted) {
  const auto found = std::ranges::find(pass_.windows, wanted);
  if (found != pass_.windows.end()) return found - pass_.windows.begin();
  stage_key_.windows.push_back(wanted.column->dtype());
  pass_.windows.push_back(wanted);
  return pass_.windows.size() - 1;
}

}  // namespace pararuby::graph
