// Selections, whose length is symbolic until something needs it, and searches.
#pragma once

#include <cstdint>
#include <optional>

#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// The elements of the vector `values` where `kept` is true. No others are computed.
NodePtr select(const NodePtr& kept, const NodePtr& values);

// A node of symbolic length, with its selections not yet made: for each element that they choose
// from, whether it is kept and what becomes of it. Null if the length is known.
//
// A pass over these computes elements that may never be needed, and knows only their indices before
// the selections. So its faults are not the user's. `resolve` finds the right one, or none.
NodePtr pairs_of(const NodePtr& node);

// Makes the node's length known. Nothing else in this folder but `pairs_of` takes a node without.
void resolve(const NodePtr& node, const cluster::Job& job);

// Counts a pass over the node's pairs, or over the first few. If that is one too many for a
// selection beneath it, gives that, which is then better made.
NodePtr note_pass(const NodePtr& node, bool is_whole);
void resolve_if_it_fits(const NodePtr& node, const cluster::Job& job);

struct Leading {
  NodePtr node;
  bool has_failed = false;  // the node then has what came before the fault
};

// The second members of those pairs whose first is true. It may stop once it has `enough`.
Leading leading(const NodePtr& pairs, std::int64_t enough, const cluster::Job& job);

// The position of the first true element. Later ones are neither waited for nor able to fault.
std::optional<std::int64_t> find(const NodePtr& bools, const cluster::Job& job);

}  // namespace pararuby::graph
