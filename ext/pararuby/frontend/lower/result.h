#pragma once

#include <vector>

#include "ext/pararuby/frontend/values/context.h"

// How a block's value becomes an array's element.
namespace pararuby::frontend {

// The type that holds `value` when none is asked for. A lone Dtype in `wanted` stands for each
// member of a tuple. Refuses a value that no array can hold.
ElementType result_type(Context& context, const Value& value, const ElementType* wanted);

// The columns of `value` as `type`, which came from `result_type`. What does not fit faults.
void deliver(Context& context, const Value& value, const ElementType& type,
             std::vector<Id>& columns);

}  // namespace pararuby::frontend
