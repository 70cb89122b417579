// The native side of NDArray: what one holds, and the calls that make one from others.
#pragma once

#include <ruby.h>

#include <memory>

#include "ext/pararuby/plan/node.h"

namespace pararuby::binding {

// Reshaping changes only `shape`, so several arrays may share a node.
struct Array {
  plan::NodePtr node;  // null once freed
  plan::Shape shape;
};

// These are for use inside `guard`. A freed array raises.
Array array_from_ruby(VALUE array);
VALUE array_to_ruby(Array array);
// Null if the block gives something of another form than the array's elements.
std::shared_ptr<const plan::Recipe> combiner_from_ruby(VALUE block, VALUE captures,
                                                       const plan::Node& array);

void define_arrays(VALUE native);

}  // namespace pararuby::binding
