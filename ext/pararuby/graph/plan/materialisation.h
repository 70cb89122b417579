// When to compute an array that nobody asked for, so that later work need not repeat it.
#pragma once

#include <vector>

#include "ext/pararuby/graph/plan/fusion.h"

namespace pararuby::graph {

// Whether so much is pending beneath a node that it should be computed before more is built on it.
bool is_heavy(const Node& node);

// Whether making each of a node's elements that many times costs less than keeping them.
bool is_cheap_to_repeat(const Node& node, std::int64_t times);

// Whether computing a node does more than repeat or rearrange data in a regular way.
bool is_worth_keeping(const Node& node);

// The nodes of which this pass and earlier ones together compute far more elements than they have,
// consumers first.
std::vector<NodePtr> overused(const Fusion& fusion);

// Those that a fusion with some nodes set apart would overuse, once the others had run.
std::vector<NodePtr> needed_by_both(const Fusion& whole, const Fusion& part);

// The columns of a pending node that is only stored arrays one after another, sharing their chunks.
// None for any other node.
cluster::Columns shared_columns(const Node& node);

// Whether a node would take at most `share` of the memory that the worker in force has left.
bool fits(const Node& node, double share, const cluster::Job& job);

}  // namespace pararuby::graph
