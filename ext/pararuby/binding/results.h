#pragma once

#include <ruby.h>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::binding {

// One element, which is computed if it has to be. For use inside `guard`.
VALUE element_to_ruby(const graph::NodePtr& node, std::int64_t position);

}  // namespace pararuby::binding
