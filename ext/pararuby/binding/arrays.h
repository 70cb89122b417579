// The native side of NDArray: what one holds, and the calls that make one from others.
#pragma once

#include <ruby.h>

#include <memory>

#include "ext/pararuby/graph/nodes/operations.h"

namespace pararuby::binding {

// Reshaping changes only `shape`, so several arrays may share a node.
struct Array {
  graph::NodePtr node;  // null once freed
  graph::Shape shape;   // it may be symbolic
};

// These are for use inside `guard`, and a freed array raises. The first resolves a symbolic length.
Array array_from_ruby(VALUE array);
Array symbolic_array_from_ruby(VALUE array);
VALUE array_to_ruby(Array array);
// The same for a new node, which is computed now if too much is pending beneath it.
VALUE pending_to_ruby(const graph::NodePtr& node, graph::Shape shape);
// From Reader::Closure#captures.
graph::Captures captures_from_ruby(VALUE list);

void define_arrays(VALUE native);

}  // namespace pararuby::binding
