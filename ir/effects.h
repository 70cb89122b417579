#pragma once

#include "ir/opcodes.h"
#include "ir/tree.h"

namespace pararuby::ir {

bool division_may_overflow(Interval a, Interval b);

// Whether a statement does nothing but give a value. It needs the ranges of its operands.
bool only_computes(const Statement& statement, const Tree& tree);

}  // namespace pararuby::ir
