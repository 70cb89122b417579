#include "ext/pararuby/graph/nodes/operations.h"

#include <algorithm>
#include <string>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

using frontend::ElementType;

void require_size(const Operands& operands, const Shape& shape) {
  for (const NodePtr& operand : operands) {
    require(is_symbolic(shape) ? operand->extent() && operand->extent() == operands[0]->extent()
                               : operand->size() == size_of(shape),
            "sizes differ");
  }
}

// Drops axes of length 1 and merges those that continue each other, since each axis left costs a
// division per element.
View simplest_view(const Shape& shape, std::int64_t offset, std::span<const std::int64_t> strides) {
  View view{offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const View::Axis next{shape[axis], strides[axis]};
    if (next.length == 1) continue;
    if (!view.axes.empty() && view.axes.back().stride == __int128{next.stride} * next.length) {
      view.axes.back() = {view.axes.back().length * next.length, next.stride};
    } else {
      view.axes.push_back(next);
    }
  }
  if (view.axes.empty()) view.axes.push_back({1, 1});
  return view;
}

bool stays_within(const View& view, std::int64_t size) {
  __int128 lowest = view.offset;
  __int128 highest = view.offset;
  for (const View::Axis& axis : view.axes) {
    (axis.stride < 0 ? lowest : highest) += __int128{axis.stride} * (axis.length - 1);
  }
  return lowest >= 0 && highest < size;
}

void sum_up_beneath(Recipe& recipe) {
  constexpr std::size_t kAmple = 1 << 20;
  const bool is_barrier = std::holds_alternative<Barrier>(recipe.operation);
  recipe.may_hold_stencil = std::holds_alternative<Stencil>(recipe.operation);
  std::size_t weight = recipe.own_weight();
  for (const NodePtr& operand : recipe.operands) {
    const std::shared_ptr<const Recipe> beneath = operand->recipe();
    if (!beneath) continue;
    weight += beneath->most_weight;
    recipe.may_hold_stencil = recipe.may_hold_stencil || (!is_barrier && beneath->may_hold_stencil);
  }
  for (const NodePtr& captured : recipe.captured) {
    if (const std::shared_ptr<const Recipe> beneath = captured->recipe())
      weight += beneath->most_weight;
  }
  recipe.most_weight = std::min(weight, kAmple);
}

}  // namespace

void require(bool condition, const char* complaint) {
  if (!condition) throw Error(ErrorKind::kInternal, complaint);
}

bool holds_integers(const Node& node) {
  return !node.type().is_tuple() && traits_of(node.type().dtype).type == v1::TYPE_INTEGER;
}

Stored nothing_of(const ElementType& type) {
  Stored nothing;
  for (const v1::Dtype dtype : type.columns()) {
    nothing.columns.push_back(cluster::Column::of_slices(dtype, {}));
  }
  return nothing;
}

// An empty array has nothing to compute, so nothing later has to deal with an empty recipe.
NodePtr pending(ElementType type, Shape shape, Recipe&& recipe) {
  Node::State state;
  std::shared_ptr<Extent> extent;
  if (is_symbolic(shape)) {
    const bool is_selection = std::holds_alternative<Barrier>(recipe.operation);
    extent = is_selection ? std::make_shared<Extent>() : recipe.operands.at(0)->extent();
  }
  if (extent || size_of(shape) > 0) {
    sum_up_beneath(recipe);
    state.recipe = std::make_shared<const Recipe>(std::move(recipe));
  } else {
    state.stored = std::make_shared<const Stored>(nothing_of(type));
  }
  return std::make_shared<Node>(std::move(type), std::move(shape), std::move(state),
                                std::move(extent));
}

Recipe bind(std::shared_ptr<const frontend::Kernel> kernel, const Captures& captures) {
  Call call{std::move(kernel)};
  std::vector<NodePtr> captured;
  for (const auto& parameter : call.kernel->parameters) {
    call.parameters.push_back(parameter.read(captures.values));
  }
  for (const auto& table : call.kernel->tables) {
    const NodePtr& node = captures.nodes.at(table.capture);
    const std::size_t which = std::ranges::find(captured, node) - captured.begin();
    if (which == captured.size()) captured.push_back(node);
    call.tables.push_back({which, table.column});
  }
  return {std::move(call), {}, std::move(captured)};
}

NodePtr from_bytes(ElementType type, Shape shape, std::vector<Bytes> columns) {
  const std::vector<v1::Dtype> dtypes = type.columns();
  cluster::Columns stored;
  for (std::size_t column = 0; column < dtypes.size(); ++column) {
    cluster::Chunks chunks{cluster::Chunk::at_home(std::move(columns.at(column)), {})};
    stored.push_back(std::make_shared<cluster::Column>(dtypes[column], std::move(chunks)));
  }
  return from_columns(std::move(type), std::move(shape), std::move(stored));
}

NodePtr from_columns(ElementType type, Shape shape, cluster::Columns columns) {
  for (const auto& column : columns) {
    require(column->size() == size_of(shape), "data does not match its shape");
  }
  return std::make_shared<Node>(
      std::move(type), std::move(shape),
      Node::State{nullptr, std::make_shared<const Stored>(Stored{std::move(columns)})});
}

NodePtr where(const NodePtr& wanted, const NodePtr& values) {
  require(wanted->dtypes() == std::vector{v1::DTYPE_BOOL}, "a mask is not of bools");
  require_size({wanted}, values->shape());
  return pending(values->type(), values->shape(), {Where{}, {wanted, values}});
}

NodePtr fallback(const NodePtr& pairs, const NodePtr& careful) {
  require(pairs->type().members == std::vector<ElementType>{{v1::DTYPE_BOOL}, careful->type()},
          "a fallback has another dtype");
  require_size({careful}, pairs->shape());
  return pending(careful->type(), pairs->shape(), {Fallback{careful}, {pairs}});
}

NodePtr coordinates(Shape shape) {
  ElementType type;
  type.members.assign(shape.size(), {v1::DTYPE_INT64});
  return pending(std::move(type), std::move(shape), {Coordinates{}});
}

NodePtr sequence(std::int64_t size, Sequence values) {
  return pending({v1::DTYPE_INT64}, {size}, {values});
}

NodePtr map(Shape shape, Recipe call, Operands operands) {
  require_size(operands, shape);
  call.operands = std::move(operands);
  ElementType type = std::get<Call>(call.operation).kernel->result;
  return pending(std::move(type), std::move(shape), std::move(call));
}

NodePtr zip(Shape shape, Operands operands) {
  require_size(operands, shape);
  ElementType type;
  for (const NodePtr& operand : operands) type.members.push_back(operand->type());
  return pending(std::move(type), std::move(shape), {Zip{}, std::move(operands)});
}

NodePtr member(const NodePtr& tuples, std::size_t which) {
  const std::vector<ElementType>& members = tuples->type().members;
  require(which < members.size(), "no such member");
  std::size_t first = 0;
  for (std::size_t earlier = 0; earlier < which; ++earlier)
    first += members[earlier].columns().size();

  // Sound data shares its columns.
  const std::shared_ptr<const Stored> stored = tuples->stored();
  if (!stored || stored->faults) {
    return pending(members[which], tuples->shape(), {Member{first}, {tuples}});
  }
  const auto own = std::span(stored->columns).subspan(first, members[which].columns().size());
  return from_columns(members[which], tuples->shape(), {own.begin(), own.end()});
}

NodePtr view(const NodePtr& source, Shape shape, std::int64_t offset,
             std::span<const std::int64_t> strides) {
  require(strides.size() == shape.size(), "a view needs a stride per axis");
  if (size_of(shape) == 0) return pending(source->type(), std::move(shape), {});
  View view = simplest_view(shape, offset, strides);
  require(stays_within(view, source->size()), "a view leaves its array");
  if (view.is_shift() && view.axes.front().length == source->size()) return source;

  // A view of a one-dimensional view is one view, so a loop of `a = a[1..]` builds no chain.
  NodePtr operand = source;
  const std::shared_ptr<const Recipe> below = source->recipe();
  const View* inner = below ? std::get_if<View>(&below->operation) : nullptr;
  if (inner != nullptr && inner->axes.size() == 1) {
    const std::int64_t stride = inner->axes.front().stride;
    view.offset = inner->offset + view.offset * stride;
    for (View::Axis& axis : view.axes) axis.stride = axis.length == 1 ? 1 : axis.stride * stride;
    operand = below->operands.front();
  }
  return pending(source->type(), std::move(shape), {std::move(view), {operand}});
}

std::optional<Shape> broadcast(const Shape& one, const Shape& other) {
  Shape shape = one.size() < other.size() ? other : one;
  const Shape& shorter = one.size() < other.size() ? one : other;
  for (std::size_t back = 1; back <= shorter.size(); ++back) {
    std::int64_t& length = shape[shape.size() - back];
    const std::int64_t own = shorter[shorter.size() - back];
    if (length == 1) length = own;
    if (own != 1 && own != length) return std::nullopt;
  }
  size_of(shape);
  return shape;
}

Shape stretched_strides(const Shape& shape, std::int64_t axes) {
  Shape strides(axes);
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t length = shape[shape.size() - back];
    if (length != 1) strides.at(axes - back) = stride;
    stride *= length;
  }
  return strides;
}

NodePtr gather(const NodePtr& source, Shape shape, std::int64_t offset,
               std::span<const std::int64_t> strides, const std::vector<GatherIndex>& indices,
               std::uint32_t site) {
  require(strides.size() == shape.size(), "a view needs a stride per axis");
  if (size_of(shape) == 0) return pending(source->type(), std::move(shape), {});
  Gather gather{simplest_view(shape, offset, strides), {}, site};
  View all = gather.view;
  Operands operands{source};
  for (const auto& [index, axis] : indices) {
    require(index->size() == size_of(shape), "sizes differ");
    require(holds_integers(*index), "indices are not integers");
    operands.push_back(index);
    gather.indexed.push_back(axis);
    all.axes.push_back(axis);
  }
  require(source->size() == 0 || stays_within(all, source->size()), "a view leaves its array");
  return pending(source->type(), std::move(shape), {std::move(gather), std::move(operands)});
}

NodePtr concatenate(Shape shape, std::int64_t rows, const std::vector<NodePtr>& parts) {
  require(!parts.empty(), "nothing to concatenate");
  Concatenation concatenation;
  Operands operands;
  __int128 total = 0;
  for (const NodePtr& part : parts) {
    require(part->type() == parts.front()->type(), "dtypes differ");
    if (part->size() == 0) continue;
    require(rows > 0 && part->size() % rows == 0, "a part is not made of whole rows");
    concatenation.widths.push_back(part->size() / rows);
    operands.push_back(part);
    total += part->size();
  }
  require(total == size_of(shape), "sizes differ");
  if (operands.size() == 1) return operands.front();
  return pending(parts.front()->type(), std::move(shape),
                 {std::move(concatenation), std::move(operands)});
}

}  // namespace pararuby::graph
