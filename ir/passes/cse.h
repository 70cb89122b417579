#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Common subexpression elimination. An operation with no check is repeated if more is known of its
// range the second time.
Rewritten eliminate_common_subexpressions(const Tree& tree);

}  // namespace pararuby::ir
