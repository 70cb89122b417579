// Arrays to and from .npy files, a chunk at a time. A failure of the system is an npy::FileError.
#pragma once

#include <string>

#include "ext/pararuby/cluster/worker_file.h"
#include "ext/pararuby/graph/nodes/node.h"

namespace pararuby::graph {

// Reads only the header. The elements are read by whatever needs them.
NodePtr load_npy(const std::string& path, const CallContext& caller);

// Like compute, but an array that is still read from a file is copied, and so lets go of it.
void compute_in_memory(const NodePtr& node, const cluster::Job& job);

// `shape` is the one that the user sees. If it throws, what was at `path` is still there.
void save_npy(const NodePtr& node, const Shape& shape, const std::string& path,
              const cluster::Job& job);

// The same for a file in the workers' --data-dir.
NodePtr load_npy(const cluster::FilePlace& place, const cluster::Job& job);
void save_npy(const NodePtr& node, const Shape& shape, const cluster::FilePlace& place,
              const cluster::Job& job);

}  // namespace pararuby::graph
