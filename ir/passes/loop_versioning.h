#pragma once

#include <optional>

#include "ir/tree.h"

namespace pararuby::ir {

// The function with two copies of each short, counted loop whose uniform indices follow its
// counter. A test of the first turn and the last chooses the copy that checks none of them and does
// not poll. The tree is from analyse_for_cpu, as is the result. Nothing if it has no such loop.
std::optional<Tree> with_loop_versions(const Tree& tree, const v1::Stage& stage, bool one_lane);

}  // namespace pararuby::ir
