#include <algorithm>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/fusion.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/primitives.h"
#include "proto/dtypes.h"

namespace pararuby::graph {

using Boundary = Stencil::Boundary;

// Writes the block twice: for the interior, where each read is a fixed distance away, and for the
// border. Lengths and offsets are all parameters.
class Fusion::StencilWriter {
 public:
  StencilWriter(Fusion& fusion, const Step& step, Demand demand)
      : fusion_(fusion),
        code_(fusion.element()),
        step_(step),
        stencil_(std::get<Stencil>(step.state.recipe->operation)),
        source_(step.state.recipe->operands.front()),
        own_(fusion.places_[step.place]),
        demand_(demand) {
    std::int64_t stride = step.node->size();
    for (const std::int64_t length : step.node->shape()) {
      const Stencil::Offsets offsets = stencil_.offsets[axes_.size()];
      const Stencil::Edge& edge = stencil_.edges[axes_.size()];
      stride /= length;
      axes_.push_back({length, stride, std::min(-offsets.low, length),
                       std::min(offsets.high, length), edge.boundary, &edge.constant});
    }
    const auto& body = stencil_.block.kernel->function.body();
    demand_.copies *= std::ranges::count(body, v1::OPCODE_NEIGHBOUR, &v1::Instruction::opcode);
    if (!is_cheap_to_repeat(*source_, stencil_.reads)) {
      demand_ = demand_.times(static_cast<double>(stencil_.reads));
    }
  }

  Values write() {
    if (stencil_.block.kernel->function.arguments_size() > 0) {
      index_ = fusion_.split(own_.value, step_.node->shape());
    }
    if (is_viewed_within_interior()) return interior();
    // A stencil within another's reads is large enough with one arm.
    if (is_nested_) return border();
    // Read out of order, it has no fast path, so the most of it is sooner made by a pass of its
    // own.
    if (!own_.shift) fusion_.count_dearer(*step_.node, kCostOutOfOrder);
    const auto first_arm = [&] {
      Values results = interior();
      fusion_.steps_.push_back(step_);
      demand_.count = 0;
      return results;
    };
    const Value inside =
        own_.shift ? in_bands(*own_.shift)
                   : has_room(fusion_.split(own_.value, step_.node->shape()), false).value();
    return code_.branch(inside, first_arm, [&] { return border(); });
  }

 private:
  static constexpr double kCostOutOfOrder = 4;

  struct Axis {
    std::int64_t length = 0;
    std::int64_t stride = 0;
    // How far the block reads to each side, but no more than the length.
    std::int64_t before = 0;
    std::int64_t after = 0;
    Boundary boundary = Boundary::kClamp;
    const std::vector<std::int64_t>* constant = nullptr;
  };

  // How far an element can move along an axis and stay on it, in positions.
  struct Room {
    Value back = 0;  // not positive
    Value forward = 0;
  };

  [[nodiscard]] Reach reach() const {
    Reach reach;
    for (const Axis& axis : axes_) {
      const std::int64_t most = axis.length - 1;
      std::int64_t before = axis.before;
      std::int64_t after = axis.after;
      if (axis.boundary == Boundary::kReflect) before = after = std::max(before, after);
      if (axis.boundary == Boundary::kWrap && &axis != axes_.data()) {
        if (axis.after > 0) before = most;
        if (axis.before > 0) after = most;
      }
      reach.low -= std::min(before, most) * axis.stride;
      reach.high += std::min(after, most) * axis.stride;
    }
    return reach;
  }

  // Only what the stencil reads is wrapped round on the first axis; `unwrapped` is not.
  [[nodiscard]] Place place_at(Value position, Value unwrapped) const {
    Place place = fusion_.place_beneath(step_, position, reach());
    if (axes_.front().boundary == Boundary::kWrap) place.unwrapped = unwrapped;
    return place;
  }

  Values read_at(const Place& place) {
    Demand demand = demand_;
    demand.place = fusion_.add_place(place);
    return fusion_.visit(source_, demand);
  }

  // Calls the block, which reads as `read` says for its offsets.
  Values call_with(const std::function<Values(const Values&)>& read) {
    FunctionKey::Reader reader;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      reader.offsets.push_back(code_.new_value(v1::TYPE_INTEGER));
    }
    std::swap(code_.lines, reader.lines);
    reader.results = read(reader.offsets);
    std::swap(code_.lines, reader.lines);
    code_.readers.push_back(std::move(reader));

    Values results = fusion_.call(code_, *step_.state.recipe, index_);
    code_.lines.back().immediate = std::ssize(code_.readers) - 1;
    return results;
  }

  Value in_positions(Value count, const Axis& axis) {
    return &axis == &axes_.back() ? count : code_.multiply(count, fusion_.parameter(axis.stride));
  }

  Value both(std::optional<Value> earlier, Value next) {
    return earlier ? code_.test(v1::OPCODE_AND, {*earlier, next}) : next;
  }

  // The interior.

  // Whether it is read through a view that takes nothing from the border.
  [[nodiscard]] bool is_viewed_within_interior() const {
    const View* view =
        own_.recipe != nullptr ? std::get_if<View>(&own_.recipe->operation) : nullptr;
    if (view == nullptr || own_.recipe->operands.front() != step_.node) return false;
    Shape low = coordinates_of(view->offset, step_.node->shape());
    Shape high = low;
    for (const View::Axis& along : view->axes) {
      const auto divides = [&](const Axis& axis) { return along.stride % axis.stride == 0; };
      const std::size_t number = std::ranges::find_if(axes_, divides) - axes_.begin();
      (along.stride < 0 ? low : high)[number] +=
          along.stride / axes_[number].stride * (along.length - 1);
    }
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      if (low[number] < axis.before || high[number] >= axis.length - axis.after) return false;
    }
    return true;
  }

  Value in_bands(std::int64_t shift) {
    std::optional<Value> inside;
    for (const Axis& axis : axes_) {
      // An axis with no border must not break up the bands of those outside it.
      const bool has_border = axis.before > 0 || axis.after > 0;
      const std::int64_t period = has_border ? axis.length * axis.stride : step_.node->size();
      std::int64_t low = axis.before * axis.stride - shift % period;
      std::int64_t high = period - axis.after * axis.stride - shift % period;
      // A shift cuts the band in two. The smaller part is left to the border.
      if (-low > high && period < step_.node->size()) {
        low += period;
        high += period;
      }
      auto& parameters = fusion_.pass_.parameters;
      const std::int64_t first = std::ssize(parameters);
      parameters.insert(parameters.end(), {period, std::clamp<std::int64_t>(low, 0, period),
                                           std::clamp<std::int64_t>(high, 0, period)});
      inside = both(inside, code_.test(v1::OPCODE_IN_BAND, {}, first));
    }
    return inside.value();
  }

  // Along all axes, or only along those whose border is not computed.
  std::optional<Value> has_room(const Values& coordinates, bool only_uncomputed) {
    std::optional<Value> inside;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      if (only_uncomputed && !is_uncomputed(axis)) continue;
      inside = both(inside, code_.less(fusion_.parameter(axis.before - 1), coordinates[number]));
      inside = both(inside,
                    code_.less(coordinates[number], fusion_.parameter(axis.length - axis.after)));
    }
    return inside;
  }

  static bool is_uncomputed(const Axis& axis) {
    return axis.boundary == Boundary::kKeep || axis.boundary == Boundary::kValid;
  }

  Values interior() {
    return call_with([&](const Values& offsets) {
      Value distance = offsets.back();
      for (std::size_t axis = 0; axis + 1 < axes_.size(); ++axis) {
        distance = code_.add(distance, in_positions(offsets[axis], axes_[axis]));
      }
      const Value position = code_.add(own_.value, distance);
      Place place = place_at(position, position);
      if (own_.distance) place.distance = code_.add(*own_.distance, distance);
      return read_at(place);
    });
  }

  // The border. Each offset is turned into positions first, which is done once for all lanes.

  Values border() {
    const Values coordinates = fusion_.split(own_.value, step_.node->shape());
    const auto computed = [&] {
      if (std::ranges::all_of(axes_, is_uncomputed)) return interior();
      std::vector<Room> rooms;
      for (std::size_t number = 0; number < axes_.size(); ++number) {
        const Axis& axis = axes_[number];
        const Value passed = in_positions(coordinates[number], axis);
        rooms.push_back(
            {code_.subtract(code_.constant(0), passed),
             code_.subtract(fusion_.parameter((axis.length - 1) * axis.stride), passed)});
      }
      return call_with([&](const Values& offsets) { return read_past_edges(offsets, rooms); });
    };
    const std::optional<Value> is_computed = has_room(coordinates, true);
    if (!is_computed) return computed();
    const auto first_arm = [&] {
      Values results = computed();
      fusion_.steps_.push_back(step_);
      return results;
    };
    return code_.branch(*is_computed, first_arm, [&] { return kept(); });
  }

  Values kept() {
    const Operands& operands = step_.state.recipe->operands;
    if (operands.size() > 1) return fusion_.visit_in_branch(operands[1], own_demand_);
    Values zeros;
    for (const v1::Dtype dtype : step_.node->dtypes())
      zeros.push_back(code_.constant(0, traits_of(dtype).type));
    return zeros;
  }

  Value clamp(Value value, Value low, Value high) {
    value = code_.select(code_.less(value, low), low, value);
    return code_.select(code_.less(high, value), high, value);
  }

  // An offset beyond the length is no different from the length, and might overflow.
  Value move_by(Value offset, const Axis& axis) {
    const Value back = fusion_.parameter(-axis.length);
    return in_positions(clamp(offset, back, fusion_.parameter(axis.length)), axis);
  }

  // A move, and the same move if the axis repeated without end.
  std::pair<Value, Value> wrap(Value offset, const Axis& axis, Room room) {
    const Value whole = fusion_.parameter(axis.length * axis.stride);
    const Value length = fusion_.parameter(axis.length);
    const Value forward = in_positions(code_.integer(v1::OPCODE_MODULO, {offset, length}), axis);
    const Value back = code_.subtract(forward, whole);
    const Value zero = code_.constant(0);
    const Value goes_back = both(code_.less(offset, zero), code_.less(zero, forward));
    return {code_.select(code_.less(room.forward, forward), back, forward),
            code_.select(goes_back, back, forward)};
  }

  // Going there and back again takes one period.
  Value reflect(Value offset, const Axis& axis, Room room) {
    const std::int64_t period = std::max<std::int64_t>(2 * (axis.length - 1), 1);
    const Value whole = fusion_.parameter(period * axis.stride);
    const Value forward = code_.integer(v1::OPCODE_MODULO, {offset, fusion_.parameter(period)});
    Value place = code_.subtract(in_positions(forward, axis), room.back);
    place = code_.select(code_.less(place, whole), place, code_.subtract(place, whole));
    const Value mirrored = code_.subtract(whole, place);
    return code_.add(code_.select(code_.less(mirrored, place), mirrored, place), room.back);
  }

  Values read_past_edges(const Values& offsets, const std::vector<Room>& rooms) {
    Value position = own_.value;
    std::optional<Value> unwrapped;
    Values is_on_axis(axes_.size());
    std::optional<Value> inside;
    for (std::size_t number = axes_.size(); number-- > 0;) {
      const Axis& axis = axes_[number];
      const Room room = rooms[number];
      Value move = 0;
      if (axis.boundary == Boundary::kWrap) {
        const auto [wrapped, endless] = wrap(offsets[number], axis, room);
        if (number == 0) unwrapped = code_.add(position, endless);
        move = wrapped;
      } else {
        move = axis.boundary == Boundary::kReflect ? reflect(offsets[number], axis, room)
                                                   : move_by(offsets[number], axis);
      }
      if (axis.boundary == Boundary::kClamp) move = clamp(move, room.back, room.forward);
      if (axis.boundary == Boundary::kConstant) {
        is_on_axis[number] = both(code_.test(v1::OPCODE_LESS_EQUAL, {room.back, move}),
                                  code_.test(v1::OPCODE_LESS_EQUAL, {move, room.forward}));
        inside = both(inside, is_on_axis[number]);
      }
      position = code_.add(position, move);
    }
    const auto read = [&] { return read_at(place_at(position, unwrapped.value_or(position))); };
    return inside ? code_.branch(*inside, read, [&] { return constant(is_on_axis); }) : read();
  }

  // Beyond a corner, it is that of the last axis that is left.
  Values constant(const Values& is_on_axis) {
    Values values;
    const std::vector<std::int64_t>* latest = nullptr;
    bool differ = false;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      if (axis.boundary != Boundary::kConstant) continue;
      differ = differ || (latest != nullptr && *latest != *axis.constant);
      for (std::size_t column = 0; column < source_->dtypes().size(); ++column) {
        const auto own = [&] {
          return fusion_.parameter((*axis.constant)[column],
                                   traits_of(source_->dtypes()[column]).type);
        };
        if (latest == nullptr) values.push_back(own());
        if (differ) values[column] = code_.select(is_on_axis[number], values[column], own());
      }
      latest = axis.constant;
    }
    return values;
  }

  Fusion& fusion_;
  FunctionKey& code_;
  const Step& step_;
  const Stencil& stencil_;
  const NodePtr& source_;
  Place own_;
  Demand demand_;
  Demand own_demand_ = demand_;
  Values index_;  // if the block takes it
  bool is_nested_ = demand_.copies > 1;
  std::vector<Axis> axes_;
};

Values Fusion::make_stencil(const Step& step, Demand demand) {
  return StencilWriter(*this, step, demand).write();
}

NodePtr stencil(const NodePtr& source, const Shape& shape, Recipe call,
                SmallVector<Stencil::Edge, 3> edges, const NodePtr& kept,
                const ReadTable& read_table) {
  require(!shape.empty() && edges.size() == shape.size() && size_of(shape) == source->size(),
          "sizes differ");
  frontend::ElementType type = call.block()->kernel->result;
  Operands operands{source};
  for (const Stencil::Edge& edge : edges) {
    require(edge.boundary != Boundary::kConstant || edge.constant.size() == source->dtypes().size(),
            "a boundary needs a value for each column");
    if (edge.boundary != Boundary::kKeep) continue;
    require(kept && kept->size() == source->size() && kept->type() == type,
            "a border is not of the result's dtype");
    operands = {source, kept};
  }
  Recipe recipe{Stencil{std::get<Call>(std::move(call.operation)), std::move(edges)},
                std::move(operands), std::move(call.captured)};
  bound_offsets(recipe, shape.size(), read_table);

  const Stencil& own = std::get<Stencil>(recipe.operation);
  const Shape strides = stretched_strides(shape, std::ssize(shape));
  Shape valid = shape;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (own.edges[axis].boundary != Boundary::kValid) continue;
    const auto [low, high] = own.offsets[axis];
    valid[axis] = std::max<std::int64_t>(shape[axis] - (high - low), 0);
    if (valid[axis] > 0) offset -= low * strides[axis];
  }
  const NodePtr whole = pending(std::move(type), shape, std::move(recipe));
  return valid == shape ? whole : view(whole, valid, offset, strides);
}

}  // namespace pararuby::graph
