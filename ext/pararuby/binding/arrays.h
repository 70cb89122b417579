// The native side of NDArray, and of what a block captures.
#pragma once

#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/frontend/block.h"
#include "ext/pararuby/graph/nodes/operations.h"

namespace pararuby::binding {

// Reshaping changes only `shape`, so several arrays may share a node.
struct Array {
  graph::NodePtr node;  // null once freed
  graph::Shape shape;
};

// An array as it is, whose length may be symbolic, and which is never computed on its way to Ruby.
struct Untouched : Array {};

// A freed array raises. On the way from Ruby a symbolic length is resolved, and on the way there
// the node is computed if too much is pending beneath it.
template <>
struct Convert<Array> {
  static Array from(VALUE array);
  static VALUE to(Array array);
};

template <>
struct Convert<Untouched> {
  static Untouched from(VALUE array);
  static VALUE to(const Untouched& array) { return Handle<Array>::wrap(array); }
};

// An array in the node's own shape.
template <>
struct Convert<graph::NodePtr> {
  static graph::NodePtr from(VALUE array) { return from_ruby<Array>(array).node; }
  static VALUE to(const graph::NodePtr& node) { return to_ruby(Array{node, node->shape()}); }
};

template <>
struct Convert<frontend::Block> : Handle<frontend::Block> {};

// From Reader::Closure#captures.
template <>
struct Convert<graph::Captures> {
  static graph::Captures from(VALUE list);
};

// The array itself, until Ruby next runs. A freed one raises.
const Array& array_in(VALUE array);
// Its shape, which is symbolic only if its length is still unknown.
const graph::Shape& open_shape(const Array& array);
// For a shape that it is known to broadcast to.
Array stretch(const Array& array, const graph::Shape& shape);

void add_number(VALUE number, graph::Captures& captures);
// The block takes an element of each operand and then, if `with_index`, its index along each axis.
Array map_nodes(frontend::Block& block, const graph::Captures& captures, graph::Operands nodes,
                const graph::Shape& shape, bool with_index,
                const std::optional<frontend::ElementType>& dtype,
                std::optional<std::uint32_t> blame);

}  // namespace pararuby::binding
