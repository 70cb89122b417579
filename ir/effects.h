#pragma once

#include "ir/tree.h"

namespace pararuby::ir {

bool division_may_overflow(Interval a, Interval b);

// ADD, SUBTRACT or MULTIPLY without its check. Any other stays as it is.
v1::Opcode wrapping_form(v1::Opcode opcode);

// Whether a statement does nothing but give a value. It needs the ranges of its operands.
bool only_computes(const Statement& statement, const Tree& tree);

}  // namespace pararuby::ir
