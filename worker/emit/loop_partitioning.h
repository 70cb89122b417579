#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "ir/tree.h"

namespace pararuby::emit {

// What is left of a stencil's function where every IN_BAND is true. It may fault where the function
// does not, and the function itself must then be run.
struct Interior {
  std::unique_ptr<const v1::Function> function;
  ir::Tree tree;
  // The NEIGHBOURs whose offset is the same for all elements, with what computes those offsets, as
  // straight code.
  ir::Tree fixed_reads;
  std::set<std::int64_t> bands;  // the immediates of the IN_BANDs that it takes for true
};

Interior interior_of(const v1::Stage& stage);

}  // namespace pararuby::emit
