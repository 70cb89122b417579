#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Works out and checks each integer that has a stride as a scalar, for a group's first lane, and
// turns the loads at those into strided ones. It assumes that the group lies in one row and that no
// stride breaks within it, so it is only for a speculative version. It changes nothing if it would
// save too little.
Rewritten scalarise_addresses(const Tree& tree);

// Whether the analyses still know that all lanes share the operands of each strided load. They give
// up on a very deep function, and code cannot be written for it then.
bool has_uniform_strides(const Tree& tree);

}  // namespace pararuby::ir
