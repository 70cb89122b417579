#pragma once

#include "ir/passes/rewriter.h"

// Loops that lanes leave at different times, and two ways to keep them from idling there.
namespace pararuby::ir {

// Whether each element does little but walk its own runs of memory, as a row of a sparse matrix
// does. Lanes would gather every entry, so one element after another is faster.
bool walks_own_runs(const Tree& tree);

// Whether the last few lanes in a loop should be set aside, to start again among others like them.
bool should_set_aside(const Tree& tree);

// Lets each loop leave the function at a SETS_ASIDE. The function has one more result: whether the
// element did so, which leaves the others void.
Rewritten allow_regrouping(const Tree& tree);

}  // namespace pararuby::ir
