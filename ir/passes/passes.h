// Every pass. Each is in a file of its own, and each target's pipeline.cpp says which it runs.
#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Writes out each turn of the loops that constants end, as long as the function grows by no more
// than about so many instructions.
Rewritten unroll_loops(const Tree& tree, int most_growth);

// Dead code elimination. It removes the operations that neither a result nor a fault depends on,
// and the checks that the ranges rule out.
Rewritten eliminate_dead_code(const Tree& tree);

// Common subexpression elimination. An operation with no check is repeated if more is known of its
// range the second time.
Rewritten eliminate_common_subexpressions(const Tree& tree);

// Makes two versions of each short, counted loop whose uniform indices follow its counter. A test
// of the first turn and the last chooses the version that checks none of them and does not poll.
Rewritten version_loops(const Tree& tree);

// Whether each element does little but walk its own runs of memory, as a row of a sparse matrix
// does. Lanes would gather every entry, so one element after another is faster.
bool walks_own_runs(const Tree& tree);

// Whether the last few lanes in a loop should be set aside, to start again among others like them.
bool should_set_aside(const Tree& tree);

// Lets each loop leave the function at a SETS_ASIDE. The function has one more result: whether the
// element did so, which leaves the others void.
Rewritten allow_regrouping(const Tree& tree);

// The rest write a speculative version of a function. It gives up, by a fault, where an assumption
// does not hold, and the general version must then be run.

// Assumes that every IN_BAND is true, which leaves only the code for a stencil's interior.
Rewritten assume_interior(const Tree& tree);

// Assumes that the uniform integers that meet vectors, such as captured weights, lie within these
// bounds. The vectors may then fit narrow lanes.
Rewritten assume_small(const Tree& tree, Interval bounds);

// Works out and checks each integer that has a stride as a scalar, for a group's first lane, and
// turns the loads at those into strided ones. It assumes that the group lies in one row and that no
// stride breaks within it. It changes nothing if it would
// save too little.
Rewritten scalarise_addresses(const Tree& tree);

// Whether the analyses still know that all lanes share the operands of each strided load. They give
// up on a very deep function, and code cannot be written for it then.
bool has_uniform_strides(const Tree& tree);

// Loop-invariant code motion, for the loop over a run's groups. What is the same for all of them
// goes before an EACH_GROUP, and so does the bounds check of each NEIGHBOUR at a fixed offset.
// Faults come earlier then.
Rewritten hoist_out_of_run(const Tree& tree);

// Gives a fold's step selections for its branches, where that costs less than branches that data
// decides. It computes every arm. The first arguments are
// the state, one for each result.
Rewritten convert_branches(const Tree& step);

}  // namespace pararuby::ir
