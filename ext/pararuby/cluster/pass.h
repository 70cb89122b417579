// Runs a stage over an index range, as one task per stretch in which no input changes chunk.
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

  std::shared_ptr<const SealedStage> stage;
  std::int64_t array_size = 0;
  std::vector<Input> inputs;
  Columns tables;
  std::vector<std::int64_t> parameters;
  bool defer_faults = false;
};

struct Outcome {
  std::optional<v1::Fault> fault;   // the lowest; the rest is then empty
  Columns columns;                  // of a store
  std::shared_ptr<Column> faults;   // of a store, if it deferred any
  std::vector<std::int64_t> value;  // of a reduction, encoded like a CONSTANT's `immediate`
};

// The range is not empty. For a reduction it is one node of the tree, such as the whole array.
// `will_fetch` is as in v1::Task.
Outcome run(const Pass& pass, std::int64_t begin, std::int64_t end, const Job& job,
            bool will_fetch = false);

}  // namespace pararuby::cluster
