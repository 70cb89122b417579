// Native::Fold, the block of a reduce or a scan, and the calls that run it.
#pragma once

#include <ruby.h>

#include "ext/pararuby/graph/plan/reduction.h"

namespace pararuby::binding {

// For use inside `guard`. The first needs a fold that can be regrouped.
graph::Reduction reduction_from_ruby(VALUE fold);
graph::Recipe step_from_ruby(VALUE fold);

}  // namespace pararuby::binding
