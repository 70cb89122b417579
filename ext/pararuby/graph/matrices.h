// Products and solves of float matrices. None of their sizes is 0.
#pragma once

#include <cstdint>
#include <string>

#include "ext/pararuby/graph/nodes/node.h"
#include "pararuby/v1/task.pb.h"

namespace pararuby::graph {

// alpha * A * B + beta * C, where all have one dtype. `c` is null if beta is 0. An operand that is
// a pending transposition is read as it lies. `name` is as the user called it.
NodePtr gemm(const NodePtr& a, const NodePtr& b, const NodePtr& c, const v1::Task::Matrices& sizes,
             std::string name);

// The X with A * X = B, all of float64, where A has that many rows. `site` is blamed if A is
// singular.
NodePtr solve(const NodePtr& a, const NodePtr& b, std::int64_t rows, bool mixed,
              std::uint32_t site);

}  // namespace pararuby::graph
