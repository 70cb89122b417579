// What has to be proved of a fold's block before it may be regrouped.
#pragma once

#include <optional>
#include <vector>

#include "ext/pararuby/frontend/folds/monoids.h"
#include "ext/pararuby/frontend/folds/prover.h"
#include "ext/pararuby/frontend/values/kernel.h"

namespace pararuby::frontend {

// Each of these takes a kernel whose arguments are the columns of a state and then those of an
// element. A kernel that compares a state's floats must have guards.
using ReadParameter = Prover::ReadParameter;

// f(f(a, b), c) is f(a, f(b, c)), and raises only if that does. Nor does rounding make it jump.
bool is_associative(const Kernel& step, const ReadParameter& read_parameter);

// For each column, f(s, x) is `s op f(e, x)`, where e has each operation's identity. Nor does f(s,
// x) raise unless f(e, x) does.
struct MapReduce {
  std::vector<const Monoid*> operations;
  bool maps = true;  // false if f(e, x) is just x, and cannot raise
};
std::optional<MapReduce> as_map_reduce(const Kernel& step, bool is_guarded,
                                       const ReadParameter& read_parameter);

// A part of the state that is an Integer at first and a Float later, as in `inject(0)` over Floats.
struct MixedPart {
  // The arguments that hold its Kind. Its Integer and its Float follow.
  int tag_column = 0;
  std::optional<std::int64_t>
      integer;  // its only value as an Integer, which the kernel has built in
};
// Whether the kernel does the same with each such Integer as with the equal Float. Its last results
// say for each part whether it gives any other Integer, which must never be so.
bool ignores_mixing(const Kernel& step, const std::vector<MixedPart>& parts,
                    const ReadParameter& read_parameter);

}  // namespace pararuby::frontend
