#pragma once

#include <cstddef>
#include <vector>

#include "ext/pararuby/frontend/values/program.h"

namespace pararuby::frontend {

// Where each basic block of a function goes in nested blocks and loops, after Ramsey's "Beyond
// Relooper". It differs in putting what follows a loop after that loop, and not in the branch that
// leaves it: lanes leave at different times, and the code that follows should run only once.
struct Structure {
  struct Node {
    std::vector<std::size_t> successors;  // with chains of bare jumps skipped
    std::size_t order = 0;                // reverse postorder; an edge to a lower one goes back
    bool is_loop_header = false;
    bool is_inline = true;  // it goes in the one branch that leads to it
    // The nodes that go after this one's code, and after its loop, last first.
    std::vector<std::size_t> merges;
    std::vector<std::size_t> loop_exits;
  };

  std::vector<Node> nodes;
};

// Throws a CompileError if a loop has two ways in.
Structure recover_structure(const Function& function);

}  // namespace pararuby::frontend
