// Runs a stage over an index range, on all the workers in force.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ext/pararuby/cluster/column.h"

namespace pararuby::cluster {

// A stage with its data.
struct Pass {
  struct Input {
    std::shared_ptr<Column> column;
    std::int64_t shift = 0;  // element i reads entry i + shift
  };

  // Element i reaches the entries from low + i / period * step up to high + i / period * step.
  struct Window {
    std::shared_ptr<Column> column;
    std::int64_t period = 1;
    std::int64_t step = 1;
    std::int64_t low = 0;
    std::int64_t high = 1;
    // If set, the column repeats without end in both directions. Otherwise the window stops where
    // the column does.
    bool repeats = false;
  };

  std::shared_ptr<const SealedStage> stage;
  std::int64_t array_size = 0;
  std::vector<Input> inputs;
  Columns tables;
  std::vector<std::int64_t> parameters;
  bool defer_faults = false;
  std::vector<Window> windows{};
  std::int64_t bins = 0;  // of a count, or a fold by key
  bool sort = false;      // each task of a store sorts its outputs: see Outcome::runs
  // If there are any, tasks end at these indices and nowhere else, however the inputs are chunked.
  std::vector<std::int64_t> cuts{};
  std::vector<std::int64_t> restarts{};          // of a fold: see v1::Task. Each cut is one too.
  std::optional<v1::Task::Matrices> matrices{};  // of a product or a solve
};

struct Outcome {
  std::optional<v1::Fault> fault;    // the lowest; the rest is then empty
  Columns columns;                   // the outputs; a count's are added up over all tasks
  std::shared_ptr<Column> faults;    // of a store, if it deferred any
  std::vector<std::int64_t> value;   // of a reduction, encoded like a CONSTANT's `immediate`
  std::vector<std::int64_t> runs{};  // of a sort: where each sorted run ends in `columns`
};

// The range is not empty. For a reduction it is one node of the tree, such as the whole array. A
// scan also goes over the elements before it, but makes no outputs for them.
// `will_fetch` is as in v1::Task.
Outcome run(const Pass& pass, std::int64_t begin, std::int64_t end, const Job& job,
            bool will_fetch = false);

}  // namespace pararuby::cluster
