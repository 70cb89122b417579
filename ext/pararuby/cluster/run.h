// Runs a stage over an index range, on all the workers in force. What they lose is made again.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ext/pararuby/cluster/data/pass.h"
#include "support/index_range.h"

namespace pararuby::cluster {

struct Outcome {
  std::optional<v1::Fault> fault;    // the lowest; the rest is then empty
  Columns columns;                   // the outputs; a count's are added up over all tasks
  std::shared_ptr<Column> faults;    // of a store, if it deferred any
  SmallVector<std::int64_t> value;   // of a reduction, encoded like a CONSTANT's `immediate`
  std::vector<std::int64_t> runs{};  // of a sort: where each sorted run ends in `columns`
};

// The range is not empty. For a reduction it is one node of the tree, such as the whole array. A
// scan also goes over the elements before it, but makes no outputs for them.
// `will_fetch` is as in v1::Task.
Outcome run(const Pass& pass, std::int64_t begin, std::int64_t end, const Job& job,
            bool will_fetch = false);

// These entries, in this process's memory. There is at least one.
Bytes read(const Column& column, IndexRange entries, const Job& job);

}  // namespace pararuby::cluster
