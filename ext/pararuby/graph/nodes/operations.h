// The ways to make a node. None computes anything. Each checks what later steps rely on, so that no
// request can make them read outside an array; lib/ words the errors that users can cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// What a block captures, with the node of each array among them and null for each number.
struct Captures {
  SmallVector<frontend::Capture> values;
  SmallVector<NodePtr> nodes;
};

// Throws kInternal unless the condition holds.
void require(bool condition, const char* complaint);
bool holds_integers(const Node& node);
Stored nothing_of(const frontend::ElementType& type);
// A node for a recipe that has been checked. With a symbolic shape, a barrier has a new extent, and
// anything else has that of its operands.
NodePtr pending(frontend::ElementType type, Shape shape, Recipe&& recipe);

// A recipe that calls `kernel`, as yet without operands.
Recipe bind(std::shared_ptr<const frontend::Kernel> kernel, const Captures& captures);

// `columns` has the bytes of each column of `type`.
NodePtr from_bytes(frontend::ElementType type, Shape shape, std::vector<Bytes> columns);
// For data that a primitive has made, so that its next pass can read it.
NodePtr from_columns(frontend::ElementType type, Shape shape, cluster::Columns columns);
NodePtr coordinates(Shape shape);
NodePtr sequence(std::int64_t size, Sequence values);
// `call` comes from bind, and the operands have as many elements as `shape`.
NodePtr map(Shape shape, Recipe call, Operands operands);
NodePtr zip(Shape shape, Operands operands);
NodePtr where(const NodePtr& wanted, const NodePtr& values);
NodePtr fallback(const NodePtr& pairs, const NodePtr& careful);
NodePtr member(const NodePtr& tuples, std::size_t which);
NodePtr view(const NodePtr& source, Shape shape, std::int64_t offset,
             std::span<const std::int64_t> strides);

// NumPy's rule: line the shapes up at their ends, and stretch any length of 1. Nothing if they do
// not fit.
std::optional<Shape> broadcast(const Shape& one, const Shape& other);
// How far apart the elements of an array are along each axis, once it is stretched to so many.
Shape stretched_strides(const Shape& shape, std::int64_t axes);

// Positions along one axis of a source, with as many elements as the result.
struct GatherIndex {
  NodePtr positions;
  View::Axis axis;
};

// A view whose elements are each moved by the indices. `site` is blamed for one out of range.
NodePtr gather(const NodePtr& source, Shape shape, std::int64_t offset,
               std::span<const std::int64_t> strides, const std::vector<GatherIndex>& indices,
               std::uint32_t site);
// Each part is `rows` rows long, and a row of the result is a row of each part in turn.
NodePtr concatenate(Shape shape, std::int64_t rows, const std::vector<NodePtr>& parts);

}  // namespace pararuby::graph
