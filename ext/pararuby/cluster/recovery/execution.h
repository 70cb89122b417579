#pragma once

#include <vector>

#include "ext/pararuby/cluster/dispatch/task_results.h"

namespace pararuby::cluster {

// Runs a pass until it has every result, or its first fault, whatever
// workers are lost on the way.
void execute(const Pass& pass, TaskResults& task_results, const Job& job, bool will_fetch);

// A column for each output, and then one of faults if the pass defers them.
Columns columns_of(const Pass& pass, std::span<const Product> products);

}  // namespace pararuby::cluster
