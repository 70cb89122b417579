// NDArray#[] for numbers and ranges. lib/ takes over if an index is an array.
#include <algorithm>
#include <span>
#include <string>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/results.h"

namespace pararuby::binding {
namespace {

using Wide = __int128;

// The positions that an index picks along one axis. A number has no count, and drops the axis.
struct Slice {
  std::int64_t first = 0;
  std::optional<std::int64_t> count{};
  std::int64_t step = 1;
};

// An Integer of over 64 bits is cut down to one that still lies beyond any axis.
Wide integer_of(VALUE index) {
  if (FIXNUM_P(index)) return FIX2LONG(index);
  if (index == Qtrue || index == Qfalse) {
    throw RubyError(rb_eTypeError,
                    describe(index) +
                        " is not an index. `==` and `!=` compare whole arrays: use `eq` or "
                        "`ne` to compare elements, and `0..` for a whole axis");
  }
  const VALUE integer = protect([&] { return rb_check_to_int(index); });
  if (NIL_P(integer)) {
    throw RubyError(rb_eTypeError,
                    "an index is an Integer, a Range, a Range with a step or an array, not " +
                        std::string(rb_obj_classname(index)));
  }
  return wide_integer_from_ruby(integer).value_or(
      RB_TYPE_P(integer, T_BIGNUM) && RBIGNUM_NEGATIVE_P(integer) ? -(Wide{1} << 65)
                                                                  : Wide{1} << 65);
}

// As with Array, a range's low end may lie just past the last position, and its high end is cut
// short. Nothing if the low end lies further out.
std::optional<Slice> slice_of(const rb_arithmetic_sequence_components_t& range, Wide step,
                              Wide length) {
  const auto position = [&](VALUE end) {
    const Wide number = integer_of(end);
    return number < 0 ? number + length : number;
  };
  const bool ascends = step > 0;
  Wide start = ascends ? 0 : length - 1;
  Wide finish = ascends ? length - 1 : 0;
  if (!NIL_P(range.begin))
    start = ascends ? position(range.begin) : std::min(position(range.begin), start);
  if (!NIL_P(range.end)) {
    const Wide last = position(range.end) - (range.exclude_end == 0 ? 0 : ascends ? 1 : -1);
    finish = ascends ? std::min(last, finish) : std::max(last, finish);
  }
  if (const Wide low = ascends ? start : finish; low < 0 || low > length) return std::nullopt;
  if (ascends ? finish < start : finish > start) return Slice{0, 0};
  const Wide count = (step == 1 ? finish - start : (finish - start) / step) + 1;
  return Slice{static_cast<std::int64_t>(start), count,
               count > 1 ? static_cast<std::int64_t>(step) : 1};
}

VALUE sequences = Qnil;  // the class of a Range with a step

bool is_sequence(VALUE index) {
  return RTEST(rb_obj_is_kind_of(index, rb_cRange)) || RTEST(rb_obj_is_kind_of(index, sequences));
}

Slice slice_along(VALUE index, std::int64_t length, std::size_t axis) {
  if (!FIXNUM_P(index) && is_sequence(index)) {
    rb_arithmetic_sequence_components_t range{};
    rb_arithmetic_sequence_extract(index, &range);
    const Wide step = integer_of(range.step);
    if (step == 0) throw RubyError(rb_eArgError, "the step of " + describe(index) + " is zero");
    if (const std::optional<Slice> slice = slice_of(range, step, length)) return *slice;
  } else if (const Wide number = integer_of(index); number >= -length && number < length) {
    return {static_cast<std::int64_t>(number < 0 ? number + length : number)};
  }
  throw RubyError(rb_eIndexError, "index " + describe(index) + " is out of range for axis " +
                                      std::to_string(axis) + ", of length " +
                                      std::to_string(length));
}

void check_count(std::size_t indices, const graph::Shape& shape) {
  if (indices <= shape.size()) return;
  throw RubyError(rb_eIndexError, std::to_string(indices) + " indices are too many for shape " +
                                      graph::to_string(shape));
}

bool is_array(VALUE index) { return RB_TYPE_P(index, T_ARRAY) || Handle<Array>::is(index); }

VALUE index_array(VALUE self, std::span<const VALUE> indices) {
  refuse_block_and_keywords("[]");
  if (std::ranges::any_of(indices, is_array)) {
    const VALUE list =
        protect([&] { return rb_ary_new_from_values(std::ssize(indices), indices.data()); });
    return call_library("Gather", "call", self, list);
  }
  const auto array = from_ruby<Array>(self);
  check_count(indices.size(), array.shape);
  const graph::Shape strides = graph::stretched_strides(array.shape, std::ssize(array.shape));
  graph::Shape shape;
  graph::Shape steps;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const std::int64_t length = array.shape[axis];
    const Slice slice =
        axis < indices.size() ? slice_along(indices[axis], length, axis) : Slice{0, length};
    offset += slice.first * strides[axis];
    if (!slice.count) continue;
    shape.push_back(*slice.count);
    steps.push_back(slice.step * strides[axis]);
  }
  if (shape.empty()) return element_to_ruby(array.node, offset);
  return to_ruby(Array{graph::view(array.node, shape, offset, steps), shape});
}

// For each axis: its index if that is an NDArray, and otherwise [first, count, step].
VALUE slices(const Array& array, VALUE indices) {
  check_count(length_of(indices), array.shape);
  long axis = 0;
  return list_to_ruby(array.shape, [&](std::int64_t length) {
    const VALUE index = axis++ < length_of(indices) ? rb_ary_entry(indices, axis - 1) : Qundef;
    if (index != Qundef && is_array(index)) return index;
    const Slice slice = index != Qundef ? slice_along(index, length, axis - 1) : Slice{0, length};
    return tuple_to_ruby(slice.first, slice.count, slice.step);
  });
}

VALUE index_method(int count, VALUE* indices, VALUE self) {
  return guard([&] { return index_array(self, {indices, indices + count}); });
}

}  // namespace

void define_indexing(VALUE native) {
  sequences = rb_path2class("Enumerator::ArithmeticSequence");
  rb_gc_register_mark_object(sequences);
  rb_define_method(Handle<Array>::ruby_class(), "[]", index_method, -1);
  define_function<slices>(native, "slices");
}

}  // namespace pararuby::binding
