// Fuses the operations that only choose where to read: views, gathers and concatenations.
#include <algorithm>
#include <cstdlib>

#include "ext/pararuby/graph/plan/fusion.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

// Nothing unless the rows of the view's first axis lie apart, as they do not in a transposition or
// when one row is broadcast. `free` are axes along which a row may also move.
std::optional<Reach> reach_of(const View& view, std::span<const View::Axis> free = {}) {
  Reach reach{1, view.axes.front().stride, view.offset, view.offset + 1};
  const auto widen = [&](const View::Axis& axis) {
    (axis.stride < 0 ? reach.low : reach.high) += axis.stride * (axis.length - 1);
  };
  for (const View::Axis& axis : std::span(view.axes).subspan(1)) {
    reach.period *= axis.length;
    widen(axis);
  }
  std::for_each(free.begin(), free.end(), widen);
  if (reach.high <= reach.low || reach.high - reach.low > std::abs(reach.step)) return std::nullopt;
  return reach;
}

}  // namespace

Values Fusion::make_view(const Step& step, Demand demand) {
  const Recipe& recipe = *step.state.recipe;
  const View& view = std::get<View>(recipe.operation);
  const Place parent = places_[step.place];
  Place place = place_beneath(step, position_in(recipe, view, parent.value), reach_of(view));
  if (view.is_shift() && parent.shift) place.shift = *parent.shift + view.offset;
  if (view.is_shift() && parent.distance) {
    place.distance = element().add(*parent.distance, offset_of(recipe, view));
  }
  demand.place = add_place(place);
  return visit(recipe.operands.front(), demand);
}

Values Fusion::make_gather(const Step& step, Demand demand) {
  const Recipe& recipe = *step.state.recipe;
  const auto& gather = std::get<Gather>(recipe.operation);
  Value position = position_in(recipe, gather.view, places_[step.place].value);
  for (std::size_t which = 0; which < gather.indexed.size(); ++which) {
    const View::Axis& axis = gather.indexed[which];
    const Value given = visit(recipe.operands[which + 1], demand).front();
    const Value index = element().integer(v1::OPCODE_WRAP_INDEX, {given, extent(axis.length)});
    element().lines.back().site = site_of_step(steps_.size()) | gather.site;
    steps_.push_back(step);
    position = element().add(position, scaled(index, axis.stride));
  }
  demand.place = add_place(place_beneath(step, position, reach_of(gather.view, gather.indexed)));
  return visit(recipe.operands.front(), demand);
}

Values Fusion::make_concatenation(const Step& step, Demand demand) {
  const Recipe& recipe = *step.state.recipe;
  const auto& concatenation = std::get<Concatenation>(recipe.operation);
  const std::size_t parts = recipe.operands.size();
  const std::int64_t width = concatenation.start_of(parts);
  const std::int64_t rows = step.node->size() / width;
  const Values coordinates =
      split(places_[step.place].value, rows == 1 ? Shape{width} : Shape{rows, width});

  Values results;
  for (const v1::Dtype dtype : step.node->dtypes()) {
    results.push_back(element().new_value(traits_of(dtype).type));
  }
  element().lines.push_back({v1::OPCODE_BLOCK, results});
  Value column = coordinates.back();
  std::int64_t start = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    const bool last = part + 1 == parts;
    const std::int64_t own_width = concatenation.widths[part];
    const Value part_width = extent(own_width);
    if (!last) element().perform(v1::OPCODE_IF, {element().less(column, part_width)});
    Place place =
        rows == 1 ? place_beneath(step, column, Reach{1, 1, -start, 1 - start})
                  : place_beneath(
                        step, element().add(element().multiply(coordinates[0], part_width), column),
                        Reach{width, own_width, 0, own_width});
    place.operand = part;
    // The place is new, so no value made in this arm is ever looked up from outside it.
    Demand own = demand;
    own.place = add_place(place);
    own.count = std::min(demand.count, recipe.operands[part]->size());
    element().perform(v1::OPCODE_BREAK, visit(recipe.operands[part], own));
    element().perform(v1::OPCODE_END);
    if (!last) column = element().subtract(column, part_width);
    start += own_width;
  }
  return results;
}

Value Fusion::offset_of(const Recipe& recipe, const View& view) {
  if (std::holds_alternative<View>(recipe.operation)) {
    bindings_.numbers.push_back({&recipe, pass_.parameters.size()});
  }
  return extent(view.offset);
}

Value Fusion::position_in(const Recipe& recipe, const View& view, Value position) {
  Shape lengths;
  for (const View::Axis& axis : view.axes) lengths.push_back(axis.length);
  const Values coordinates = split(position, lengths);
  position = offset_of(recipe, view);
  for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
    const std::int64_t stride = view.axes[axis].stride;
    if (stride != 0) position = element().add(position, scaled(coordinates[axis], stride));
  }
  return position;
}

// Strides of 0 and 1 are spelt out, so that a device sees a shared or a contiguous read.
Value Fusion::scaled(Value count, std::int64_t stride) {
  return stride == 1 ? count : element().multiply(count, parameter(stride));
}

// The first of these last lengths of a shape that the pass goes over. All that have the same
// lengths get the same parameter, so a device works out each coordinate once.
Value Fusion::domain_extent(const Shape& inner) {
  const auto [entry, is_new] = domain_.try_emplace(inner, std::ssize(pass_.parameters));
  return is_new ? extent(inner.front())
                : element().integer(v1::OPCODE_PARAMETER, {}, entry->second);
}

// The coordinates of a position in an array of that shape.
Values Fusion::split(Value position, const Shape& lengths) {
  Values coordinates(lengths.size());
  const bool is_short = size_of(lengths) < kShortLimit;
  const bool is_index = position == places_.front().value;
  for (std::size_t axis = lengths.size(); axis-- > 1;) {
    const Value length =
        is_index ? domain_extent({lengths.begin() + std::ptrdiff_t(axis), lengths.end()})
                 : extent(lengths[axis]);
    const Value outer = element().integer(v1::OPCODE_DIVIDE_UNSIGNED, {position, length});
    coordinates[axis] = element().subtract(position, element().multiply(outer, length));
    if (is_short) {
      // It changes nothing, but shows a device the range, which spares checks in the block.
      coordinates[axis] = element().integer(
          v1::OPCODE_AND, {coordinates[axis], element().constant(kShortLimit - 1)});
    }
    position = outer;
  }
  if (!lengths.empty()) coordinates.front() = position;
  return coordinates;
}

}  // namespace pararuby::graph
