#include "ext/pararuby/binding/fused.h"

#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/folds.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/frontend/block.h"
#include "ext/pararuby/graph/axis_reduction.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/stencil.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

// A longer captured array is no list of offsets.
constexpr std::int64_t kMostOffsets = 1 << 14;

bool is_symbol(VALUE value, const char* name) {
  return value == protect([&] { return ID2SYM(rb_intern(name)); });
}

// Each index is [positions, length, stride].
VALUE gather(VALUE /*self*/, VALUE array, VALUE ruby_shape, VALUE offset, VALUE strides,
             VALUE ruby_indices, VALUE blame) {
  return guard([&] {
    std::vector<graph::GatherIndex> indices;
    for (long which = 0; which < length_of(ruby_indices); ++which) {
      const VALUE index = rb_ary_entry(ruby_indices, which);
      indices.push_back(
          {array_from_ruby(rb_ary_entry(index, 0)).node,
           {integer_from_ruby(rb_ary_entry(index, 1)), integer_from_ruby(rb_ary_entry(index, 2))}});
    }
    const graph::Shape shape = integers_from_ruby(ruby_shape);
    return pending_to_ruby(
        graph::gather(array_from_ruby(array).node, shape, integer_from_ruby(offset),
                      integers_from_ruby(strides), indices, integer_from_ruby(blame)),
        shape);
  });
}

std::vector<std::int64_t> integers_in(const graph::NodePtr& node, std::size_t column,
                                      VALUE context) {
  if (node->size() == 0 || node->size() > kMostOffsets) return {};
  Bytes bytes;
  run_job(context, [&](const cluster::Job& job) {
    try {
      bytes = graph::read(node, {0, node->size()}, job).at(column);
    } catch (const graph::Fault&) {
      bytes = {};  // it surfaces if the stencil reads that element
    }
  });
  const DtypeTraits& traits = traits_of(node->dtypes()[column]);
  const std::size_t spare_bits = 64 - 8 * traits.bytes;
  std::vector<std::int64_t> integers(bytes.size / traits.bytes);
  for (std::size_t index = 0; index < integers.size(); ++index) {
    std::int64_t& integer = integers[index];
    std::memcpy(&integer, bytes.data.get() + index * traits.bytes, traits.bytes);
    if (traits.lowest < 0) integer = integer << spare_bits >> spare_bits;
    if (traits.type == v1::TYPE_BOOL) integer = integer != 0 ? 1 : 0;
  }
  return integers;
}

// The boundary is :clamp, :wrap, or a value for each column.
VALUE stencil(VALUE /*self*/, VALUE array, VALUE block, VALUE ruby_captures, VALUE ruby_boundary,
              VALUE dtype, VALUE context) {
  return guard([&] {
    using Boundary = graph::Stencil::Boundary;
    const Array source = array_from_ruby(array);
    Boundary boundary = is_symbol(ruby_boundary, "wrap") ? Boundary::kWrap : Boundary::kClamp;
    std::vector<std::int64_t> constant;
    if (RB_TYPE_P(ruby_boundary, T_ARRAY)) {
      boundary = Boundary::kConstant;
      for (const auto& value : captures_from_ruby(ruby_boundary).values) {
        constant.push_back(value.bits);
      }
    }
    std::optional<frontend::ElementType> result;
    if (!NIL_P(dtype)) result = dtype_from_ruby(dtype);

    graph::Captures captures = captures_from_ruby(ruby_captures);
    captures.values.push_back(
        {frontend::Capture::Kind::kNeighbourhood, 0, source.node->type(), source.shape});
    const graph::Recipe call = graph::bind(
        Handle<frontend::Block>::get(block).compile({}, captures.values, result), captures);
    const auto read_table = [&](const graph::Call::Table& table) {
      return integers_in(call.captured[table.captured], table.column, context);
    };
    return pending_to_ruby(
        graph::stencil(source.node, source.shape, call, boundary, std::move(constant), read_table),
        source.shape);
  });
}

// `how` is :sum, :compensated_sum, :min, :max, or a Fold of the library's own.
VALUE reduce_axis(VALUE /*self*/, VALUE array, VALUE ruby_axis, VALUE how, VALUE blame) {
  return guard([&] {
    const Array source = array_from_ruby(array);
    const auto site = static_cast<std::uint32_t>(integer_from_ruby(blame));
    graph::Reduction reduction;
    if (!RB_SYMBOL_P(how)) {
      reduction = reduction_from_ruby(how);
      graph::Recipe combiner = *reduction.combiner;
      std::get<graph::Call>(combiner.operation).blame = site;
      reduction.combiner = std::make_shared<const graph::Recipe>(std::move(combiner));
    } else if (is_symbol(how, "compensated_sum")) {
      reduction.kind = graph::Combining::kCompensatedSum;
    } else if (!is_symbol(how, "sum")) {
      reduction.kind =
          is_symbol(how, "min") ? graph::Combining::kMinimum : graph::Combining::kMaximum;
    }
    const graph::NodePtr node = graph::reduce_axis(source.node, source.shape,
                                                   integer_from_ruby(ruby_axis), reduction, site);
    return pending_to_ruby(node, node->shape());
  });
}

// Each level is [offsets, [period, step, low, high]].
VALUE reduce_segments(VALUE /*self*/, VALUE array, VALUE width, VALUE ruby_levels, VALUE init,
                      VALUE fold, VALUE is_regrouped) {
  return guard([&] {
    const graph::NodePtr source = array_from_ruby(array).node;
    std::vector<graph::Segmentation> levels;
    for (long which = 0; which < length_of(ruby_levels); ++which) {
      const VALUE level = rb_ary_entry(ruby_levels, which);
      const std::vector<std::int64_t> reach = integers_from_ruby(rb_ary_entry(level, 1));
      levels.push_back({array_from_ruby(rb_ary_entry(level, 0)).node,
                        {reach.at(0), reach.at(1), reach.at(2), reach.at(3)}});
    }
    const graph::NodePtr node = graph::reduce_segments(
        source, integer_from_ruby(width), levels,
        RTEST(is_regrouped) ? *reduction_from_ruby(fold).combiner : step_from_ruby(fold),
        array_from_ruby(init).node);
    return pending_to_ruby(node, node->shape());
  });
}

}  // namespace

void define_fused(VALUE native) {
  rb_define_singleton_method(native, "gather", gather, 6);
  rb_define_singleton_method(native, "stencil", stencil, 6);
  rb_define_singleton_method(native, "reduce_axis", reduce_axis, 4);
  rb_define_singleton_method(native, "reduce_segments", reduce_segments, 6);
}

}  // namespace pararuby::binding
