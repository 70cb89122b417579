// How a fused pass reads data: as an input, through a window, or as a table.
#include <algorithm>
#include <tuple>

#include "ext/pararuby/graph/plan/fusion.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

constexpr std::int64_t kWideReach = std::int64_t{1} << 20;

// A window is put together again at each seam between chunks, and a table only once.
bool is_better_whole(const cluster::Column& column, const Reach& reach) {
  const std::int64_t width = reach.high - reach.low;
  return column.size() > kWideReach && width > column.size() / 2 &&
         column.segment(0, column.size()).end < column.size();
}

}  // namespace

Values Fusion::read(const Step& step) {
  const Stored& stored = *step.state.stored;
  const Place& place = places_[step.place];
  if (stored.faults) {
    const Value entry = read_column(stored.faults, place);
    const Value failed = element().less(element().constant(0), entry);
    element().lines.push_back({v1::OPCODE_CHECK,
                               {},
                               {failed, stage_key_.defers_faults ? entry : place.value},
                               v1::FAULT_KIND_DEFERRED,
                               site_of_step(steps_.size())});
  }
  Values values;
  for (const auto& column : stored.columns) values.push_back(read_column(column, place));
  return values;
}

// Reads empty stand-ins, in a pass that will be fused again once the node is computed.
Values Fusion::miss(const Step& step) {
  if (std::find(missing_.begin(), missing_.end(), step.node) == missing_.end()) {
    missing_.push_back(step.node);
  }
  cluster::Columns& columns = stand_ins_[step.node.get()];
  Values values;
  for (const v1::Dtype dtype : step.node->dtypes()) {
    if (columns.size() == values.size()) columns.push_back(cluster::Column::of_slices(dtype, {}));
    values.push_back(read_column(columns[values.size()], places_[step.place]));
  }
  return values;
}

Value Fusion::read_column(const std::shared_ptr<cluster::Column>& column, const Place& place) {
  const v1::Type type = traits_of(column->dtype()).type;
  if (place.shift) {
    stage_key_.inputs.push_back(column->dtype());
    pass_.inputs.push_back({column, *place.shift});
    return element().compute(v1::OPCODE_INPUT, type, {}, std::ssize(pass_.inputs) - 1);
  }
  const std::optional<Reach>& reach = place.reach;
  if (!reach || !reach->fits_window(root_->size()) || is_better_whole(*column, *reach)) {
    const auto number = static_cast<std::int64_t>(table(column, column->dtype()));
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

std::size_t Fusion::table(const std::shared_ptr<cluster::Column>& column, v1::Dtype dtype) {
  const auto found = std::find(pass_.tables.begin(), pass_.tables.end(), column);
  if (column && found != pass_.tables.end()) return found - pass_.tables.begin();
  stage_key_.tables.push_back(dtype);
  pass_.tables.push_back(column);
  return pass_.tables.size() - 1;
}

std::size_t Fusion::window(const cluster::Pass::Window& wanted) {
  const auto key = [](const cluster::Pass::Window& of) {
    return std::tie(of.column, of.period, of.step, of.low, of.high, of.repeats);
  };
  for (std::size_t number = 0; number < pass_.windows.size(); ++number) {
    if (key(pass_.windows[number]) == key(wanted)) return number;
  }
  stage_key_.windows.push_back(wanted.column->dtype());
  pass_.windows.push_back(wanted);
  return pass_.windows.size() - 1;
}

}  // namespace pararuby::graph
