#pragma once

#include "ir/passes/rewriter.h"

namespace pararuby::ir {

// Makes two versions of each short, counted loop whose uniform indices follow its counter. A test
// of the first turn and the last chooses the version that checks none of them and does not poll.
Rewritten version_loops(const Tree& tree);

}  // namespace pararuby::ir
