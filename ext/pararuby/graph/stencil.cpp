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
      stride /= length;
      axes_.push_back(
          {length, stride, std::min(-offsets.low, length), std::min(offsets.high, length)});
    }
    const auto& body = stencil_.block.kernel->function.body();
    demand_.copies *= std::ranges::count(body, v1::OPCODE_NEIGHBOUR, &v1::Instruction::opcode);
    if (!is_cheap_to_repeat(*source_, stencil_.reads)) {
      demand_ = demand_.times(static_cast<double>(stencil_.reads));
    }
  }

  Values write() {
    // A stencil within another's reads is large enough with one arm.
    if (is_nested_) return border();
    const auto first_arm = [&] {
      Values results = interior();
      fusion_.steps_.push_back(step_);
      demand_.count = 0;
      return results;
    };
    return code_.branch(own_.shift ? in_bands(*own_.shift) : has_room(), first_arm,
                        [&] { return border(); });
  }

 private:
  struct Axis {
    std::int64_t length = 0;
    std::int64_t stride = 0;
    // How far the block reads to each side, but no more than the length.
    std::int64_t before = 0;
    std::int64_t after = 0;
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
      const bool wraps = stencil_.boundary == Boundary::kWrap && &axis != axes_.data();
      reach.low -= (wraps && axis.after > 0 ? most : std::min(axis.before, most)) * axis.stride;
      reach.high += (wraps && axis.before > 0 ? most : std::min(axis.after, most)) * axis.stride;
    }
    return reach;
  }

  // Only what the stencil reads is wrapped round on the first axis; `unwrapped` is not.
  [[nodiscard]] Place place_at(Value position, Value unwrapped) const {
    Place place = fusion_.place_beneath(step_, position, reach());
    if (stencil_.boundary == Boundary::kWrap) place.unwrapped = unwrapped;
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

    Values results = fusion_.call(code_, *step_.state.recipe, {});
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
      std::vector<std::int64_t>& parameters = fusion_.pass_.parameters;
      const std::int64_t first = std::ssize(parameters);
      parameters.insert(parameters.end(), {period, std::clamp<std::int64_t>(low, 0, period),
                                           std::clamp<std::int64_t>(high, 0, period)});
      inside = both(inside, code_.test(v1::OPCODE_IN_BAND, {}, first));
    }
    return inside.value();
  }

  Value has_room() {
    const Values coordinates = fusion_.split(own_.value, step_.node->shape());
    std::optional<Value> inside;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      inside = both(inside, code_.less(fusion_.parameter(axis.before - 1), coordinates[number]));
      inside = both(inside,
                    code_.less(coordinates[number], fusion_.parameter(axis.length - axis.after)));
    }
    return inside.value();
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
    std::vector<Room> rooms;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      const Value passed = in_positions(coordinates[number], axis);
      rooms.push_back({code_.subtract(code_.constant(0), passed),
                       code_.subtract(fusion_.parameter((axis.length - 1) * axis.stride), passed)});
    }
    return call_with([&](const Values& offsets) {
      if (stencil_.boundary == Boundary::kWrap) return read_wrapped(offsets, rooms);
      return stencil_.boundary == Boundary::kClamp ? read_clamped(offsets, rooms)
                                                   : read_or_constant(offsets, rooms);
    });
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

  Values read_clamped(const Values& offsets, const std::vector<Room>& rooms) {
    Value position = own_.value;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const Value move = move_by(offsets[axis], axes_[axis]);
      position = code_.add(position, clamp(move, rooms[axis].back, rooms[axis].forward));
    }
    return read_at(place_at(position, position));
  }

  Values read_or_constant(const Values& offsets, const std::vector<Room>& rooms) {
    Value position = own_.value;
    std::optional<Value> inside;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const Value move = move_by(offsets[axis], axes_[axis]);
      inside = both(inside, code_.test(v1::OPCODE_LESS_EQUAL, {rooms[axis].back, move}));
      inside = both(inside, code_.test(v1::OPCODE_LESS_EQUAL, {move, rooms[axis].forward}));
      position = code_.add(position, move);
    }
    const auto constant = [&] {
      Values values;
      for (const v1::Dtype dtype : source_->dtypes()) {
        values.push_back(
            fusion_.parameter(stencil_.constant[values.size()], traits_of(dtype).type));
      }
      return values;
    };
    return code_.branch(
        inside.value(), [&] { return read_at(place_at(position, position)); }, constant);
  }

  Values read_wrapped(const Values& offsets, const std::vector<Room>& rooms) {
    Value position = own_.value;
    Value unwrapped = position;
    for (std::size_t number = axes_.size(); number-- > 0;) {
      const Axis& axis = axes_[number];
      const Value whole = fusion_.parameter(axis.length * axis.stride);
      const Value length = fusion_.parameter(axis.length);
      const Value forward =
          in_positions(code_.integer(v1::OPCODE_MODULO, {offsets[number], length}), axis);
      const Value back = code_.subtract(forward, whole);
      if (number == 0) {
        const Value zero = code_.constant(0);
        const Value goes_back = both(code_.less(offsets[number], zero), code_.less(zero, forward));
        unwrapped = code_.add(position, code_.select(goes_back, back, forward));
      }
      position = code_.add(position,
                           code_.select(code_.less(rooms[number].forward, forward), back, forward));
    }
    return read_at(place_at(position, unwrapped));
  }

  Fusion& fusion_;
  FunctionKey& code_;
  const Step& step_;
  const Stencil& stencil_;
  const NodePtr& source_;
  Place own_;
  Demand demand_;
  bool is_nested_ = demand_.copies > 1;
  std::vector<Axis> axes_;
};

Values Fusion::make_stencil(const Step& step, Demand demand) {
  return StencilWriter(*this, step, demand).write();
}

NodePtr stencil(const NodePtr& source, Shape shape, Recipe call, Boundary boundary,
                std::vector<std::int64_t> constant, const ReadTable& read_table) {
  require(!shape.empty() && size_of(shape) == source->size(), "sizes differ");
  require(boundary != Boundary::kConstant || constant.size() == source->dtypes().size(),
          "a boundary needs a value for each column");
  Recipe recipe{Stencil{std::get<Call>(std::move(call.operation)), boundary, std::move(constant)},
                {source},
                std::move(call.captured)};
  bound_offsets(recipe, shape.size(), read_table);
  frontend::ElementType type = recipe.block()->kernel->result;
  return pending(std::move(type), std::move(shape), std::move(recipe));
}

}  // namespace pararuby::graph
