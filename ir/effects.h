#pragma once

#include <optional>
#include <span>

#include "ir/opcodes.h"
#include "ir/tree.h"

namespace pararuby::ir {

bool division_may_overflow(Interval a, Interval b);

// Whether a statement does nothing but give a value. It needs the ranges of its operands.
bool only_computes(const Statement& statement, const Tree& tree);

// Whether its result depends on its operands alone, and it is safe to run whatever they are. At
// worst it overflows.
bool can_run_early(v1::Opcode opcode);

// The result of an operation on integers or bools in these ranges, if that has one value and cannot
// fault.
std::optional<std::int64_t> fold(v1::Opcode opcode, v1::Type type,
                                 std::span<const Interval> operands);

}  // namespace pararuby::ir
