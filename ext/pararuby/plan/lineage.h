// Lets an array that lives on another host be made again if that host loses it.
#pragma once

#include <functional>

#include "ext/pararuby/plan/node.h"

namespace pararuby::plan {

// The twin of a node that is about to be stored: see Stored::lineage. Null if its history has grown
// too long to keep, or if part of it is already gone.
NodePtr lineage_of(const NodePtr& node);

// A fresh graph like the twin's. `built` sees each of its nodes in order, and may compute it.
NodePtr rebuild(const NodePtr& twin, const std::function<void(const NodePtr&)>& built);

}  // namespace pararuby::plan
