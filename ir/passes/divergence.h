#pragma once

#include <cstdint>
#include <vector>

#include "ir/tree.h"

// Loops that lanes leave at different times, and two ways to keep them from idling there.
namespace pararuby::ir {

// Whether each element does little but walk its own runs of memory, as a row of a sparse matrix
// does. Lanes would gather every entry, so one element after another is faster.
bool walks_own_runs(const Tree& tree);

// Whether the last few lanes in a loop should be set aside, to start again among others like them.
bool should_set_aside(const Tree& tree);

// The immediate of an IN_BAND that says whether to set the active lanes aside. As with a band, the
// device may give either answer for a whole group.
inline constexpr std::int64_t kSetsAside = -1;

// A function with one more result: whether the element was set aside, which leaves the others void.
struct WithWayOut {
  v1::Function function;
  std::vector<int> origins;  // by position: the original's
};

WithWayOut with_way_out(const Tree& tree);

}  // namespace pararuby::ir
