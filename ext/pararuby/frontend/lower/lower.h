// The steps from a program to a kernel, in the order that they are taken.
#pragma once

#include <vector>

#include "ext/pararuby/frontend/lower/structure.h"
#include "ext/pararuby/frontend/values/context.h"

namespace pararuby::frontend {

// Runs the program on values that stand for run-time ones, which inlines its calls, gives it types
// and writes its instructions, all in one walk. Gives the block's result.
Value lower(Context& context, const std::vector<Structure>& structures,
            const std::vector<Value>& arguments);

// The type that holds `value` when none is asked for. A lone Dtype in `wanted` stands for each
// member of a tuple. Refuses a value that no array can hold.
ElementType result_type(Context& context, const Value& value, const ElementType* wanted);

// The columns of `value` as `type`, which came from `result_type`. What does not fit faults.
void deliver(Context& context, const Value& value, const ElementType& type,
             std::vector<Id>& columns);

// Fills in the kernel's body, values, scratch arrays, parameters and tables from the pruned tree.
// Only what the tree still uses is listed. Throws a CompileError if a worker would find it too
// large.
void flatten(Context& context, Kernel& kernel);

}  // namespace pararuby::frontend
