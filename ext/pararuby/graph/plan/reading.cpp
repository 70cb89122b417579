// How a fused pass reads data: as an input, through a window, or as a table.
#include <algorithm>

#include "ext/pararuby/graph/plan/fusion.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

// Null if the node is missing.
std::shared_ptr<cluster::Column> column_of(const Fusion::Step& step, std::size_t column) {
  const Stored* stored = step.state.stored.get();
  return stored != nullptr ? stored->column(column) : nullptr;
}

v1::Dtype dtype_of(const Node& node, std::size_t column) {
  return column < node.dtypes().size() ? node.dtypes()[column] : v1::DTYPE_INT64;
}

}  // namespace

bool is_better_whole(const cluster::Column& column, std::int64_t width) {
  constexpr std::int64_t kWideReach = std::int64_t{1} << 20;
  return column.size() > kWideReach && width > column.size() / 2 &&
         column.segment(0, column.size()).end < column.size();
}

Values Fusion::read(const Step& step) {
  const std::size_t columns = step.node->dtypes().size();
  if (!step.state.stored) note_missing(step.node);
  if (step.state.stored && step.state.stored->faults) {
    const Value entry = read_column(step, columns);
    const Value failed = element().less(element().constant(0), entry);
    element().check({failed, stage_key_.defers_faults ? entry : places_[step.place].value},
                    v1::FAULT_KIND_DEFERRED, site_of_step(steps_.size()));
  }
  Values values;
  for (std::size_t column = 0; column < columns; ++column)
    values.push_back(read_column(step, column));
  return values;
}

bool Fusion::is_missing(const Node& node, const Node::State& state) const {
  return std::holds_alternative<Barrier>(state.recipe->operation) ||
         buffers_->contains(node.serial());
}

void Fusion::note_missing(const NodePtr& node) {
  if (std::ranges::find(missing_, node) == missing_.end()) missing_.push_back(node);
}

Value Fusion::read_column(const Step& step, std::size_t column) {
  const Place& place = places_[step.place];
  const bool is_viewed =
      place.recipe != nullptr && std::holds_alternative<View>(place.recipe->operation);
  const Bindings::Read read{step.node, column, is_viewed ? place.recipe : nullptr};
  const std::shared_ptr<cluster::Column> data = column_of(step, column);
  const v1::Dtype dtype = dtype_of(*step.node, column);
  const v1::Type type = traits_of(dtype).type;
  if (place.shift) {
    stage_key_.inputs.push_back(dtype);
    pass_.inputs.push_back({data, *place.shift});
    bindings_.inputs.push_back(read);
    return element().compute(v1::OPCODE_INPUT, type, {}, std::ssize(pass_.inputs) - 1);
  }
  const std::optional<Reach>& reach = place.reach;
  if (!reach || !reach->fits_window(root_->size()) ||
      (data && is_better_whole(*data, reach->high - reach->low))) {
    const auto number = static_cast<std::int64_t>(table(step, column));
    return element().compute(v1::OPCODE_LOAD, type, {place.value}, number);
  }

  const cluster::Pass::Window window{data,       reach->period, reach->step,
                                     reach->low, reach->high,   place.unwrapped.has_value()};
  std::int64_t number = 0;
  while (number < std::ssize(pass_.windows) &&
         (pass_.windows[number] != window || bindings_.windows[number] != read)) {
    ++number;
  }
  if (number == std::ssize(pass_.windows)) {
    stage_key_.windows.push_back(dtype);
    pass_.windows.push_back(window);
    bindings_.windows.push_back(read);
  }
  if (place.distance) {
    return element().compute(v1::OPCODE_NEIGHBOUR, type, {*place.distance}, number);
  }
  return element().compute(v1::OPCODE_WINDOW_LOAD, type, {place.unwrapped.value_or(place.value)},
                           number);
}

std::size_t Fusion::table(const Step& step, std::size_t column) {
  const Bindings::Read read{step.node, column};
  const auto* const found = std::ranges::find(bindings_.tables, read);
  if (found != bindings_.tables.end()) return found - bindings_.tables.begin();
  stage_key_.tables.push_back(dtype_of(*step.node, column));
  pass_.tables.push_back(column_of(step, column));
  bindings_.tables.push_back(read);
  return pass_.tables.size() - 1;
}

}  // namespace pararuby::graph
