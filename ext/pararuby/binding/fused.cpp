// The operations besides maps and views that fuse into a pass.
#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/folds.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/primitives.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

// A longer captured array is no list of offsets.
constexpr std::int64_t kMostOffsets = 1 << 14;

using graph::NodePtr;
using graph::Shape;

Array where(const NodePtr& wanted, const Array& values) {
  return {graph::where(wanted, values.node), values.shape};
}

Array fallback(const Array& pairs, const NodePtr& careful) {
  return {graph::fallback(pairs.node, careful), pairs.shape};
}

Array gather(const NodePtr& source, const Shape& shape, std::int64_t offset, const Shape& strides,
             const std::vector<std::tuple<NodePtr, std::int64_t, std::int64_t>>& given,
             std::uint32_t blame) {
  std::vector<graph::GatherIndex> indices;
  indices.reserve(given.size());
  for (const auto& [positions, length, stride] : given)
    indices.push_back({positions, {length, stride}});
  return {graph::gather(source, shape, offset, strides, indices, blame), shape};
}

std::vector<std::int64_t> integers_in(const graph::NodePtr& node, std::size_t column) {
  if (node->size() == 0 || node->size() > kMostOffsets) return {};
  Bytes bytes;
  run_job(current_context(), [&](const cluster::Job& job) {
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

// A Symbol, or a value for each column.
graph::Stencil::Edge edge_from_ruby(VALUE given) {
  using Boundary = graph::Stencil::Boundary;
  constexpr std::array kNames{"clamp", "wrap", "reflect", "keep", "valid"};
  if (SYMBOL_P(given)) {
    const auto* const found = std::ranges::find(kNames, from_ruby<Symbol>(given).name);
    return {static_cast<Boundary>(found - kNames.begin())};
  }
  graph::Stencil::Edge edge{Boundary::kConstant};
  for (const auto& value : from_ruby<graph::Captures>(given).values)
    edge.constant.push_back(value.bits);
  return edge;
}

// There is a boundary for each axis. Gives the block's dtype instead, if `kept` has another.
VALUE stencil(const Array& source, frontend::Block& block, graph::Captures captures,
              VALUE boundaries, const std::optional<NodePtr>& kept, bool with_index,
              const std::optional<frontend::ElementType>& dtype) {
  SmallVector<graph::Stencil::Edge, 3> edges;
  for (long axis = 0; axis < length_of(boundaries); ++axis) {
    edges.push_back(edge_from_ruby(rb_ary_entry(boundaries, axis)));
  }
  captures.values.push_back(
      {frontend::Capture::Kind::kNeighbourhood, 0, source.node->type(), source.shape});
  const SmallVector<frontend::ElementType> index(with_index ? source.shape.size() : 0,
                                                 {v1::DTYPE_INT64});
  graph::Recipe call = graph::bind(block.compile(index, captures.values, dtype), captures);
  const frontend::ElementType& result = call.block()->kernel->result;
  if (kept && (*kept)->type() != result) return to_ruby(result);

  const std::vector<NodePtr> captured = call.captured;
  const auto read_table = [&](const graph::Call::Table& table) {
    return integers_in(captured[table.captured], table.column);
  };
  return to_ruby(graph::stencil(source.node, source.shape, std::move(call), std::move(edges),
                                kept.value_or(nullptr), read_table));
}

// `how` is :sum, :compensated_sum, :min, :max, or a Fold of the library's own.
NodePtr reduce_axis(const Array& source, std::int64_t axis, VALUE how, std::uint32_t blame) {
  graph::Reduction reduction;
  if (!SYMBOL_P(how)) {
    reduction = reduction_from_ruby(how);
    graph::Recipe combiner = *reduction.combiner;
    std::get<graph::Call>(combiner.operation).blame = blame;
    reduction.combiner = std::make_shared<const graph::Recipe>(std::move(combiner));
  } else if (const std::string name = from_ruby<Symbol>(how).name; name == "compensated_sum") {
    reduction.kind = graph::Combining::kCompensatedSum;
  } else if (name != "sum") {
    reduction.kind = name == "min" ? graph::Combining::kMinimum : graph::Combining::kMaximum;
  }
  return graph::reduce_axis(source.node, source.shape, axis, reduction, blame);
}

// Each level has offsets, and the period, step, low and high of its reach.
NodePtr reduce_segments(const NodePtr& source, std::int64_t width,
                        const std::vector<std::tuple<NodePtr, Shape>>& given, const NodePtr& init,
                        VALUE fold, bool is_regrouped) {
  std::vector<graph::Segmentation> levels;
  levels.reserve(given.size());
  for (const auto& [offsets, reach] : given) {
    levels.push_back({offsets, {reach.at(0), reach.at(1), reach.at(2), reach.at(3)}});
  }
  return graph::reduce_segments(
      source, width, levels,
      is_regrouped ? *reduction_from_ruby(fold).combiner : step_from_ruby(fold), init);
}

}  // namespace

void define_fused(VALUE native) {
  define_function<where>(native, "where");
  define_function<fallback>(native, "fallback");
  define_function<gather>(native, "gather");
  define_function<stencil>(native, "stencil");
  define_function<reduce_axis>(native, "reduce_axis");
  define_function<reduce_segments>(native, "reduce_segments");
}

}  // namespace pararuby::binding
