#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ext/pararuby/cluster/data/column.h"

namespace pararuby::cluster {

// A stage with its data.
struct Pass {
  struct Input {
    std::shared_ptr<Column> column;
    std::int64_t shift = 0;  // element i reads entry i + shift

    bool operator==(const Input&) const = default;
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

    void move(std::int64_t distance) {
      low += distance;
      high += distance;
    }
    bool operator==(const Window&) const = default;
  };

  std::shared_ptr<const SealedStage> stage;
  std::int64_t array_size = 0;
  SmallVector<Input> inputs;
  Columns tables;
  SmallVector<std::int64_t, 32> parameters;
  bool defer_faults = false;
  SmallVector<Window, 2> windows{};
  std::int64_t bins = 0;  // of a count, or a fold by key
  bool sort = false;      // each task of a store sorts its outputs: see Outcome::runs
  // If there are any, tasks end at these indices and nowhere else, however the inputs are chunked.
  std::vector<std::int64_t> cuts{};
  std::vector<std::int64_t> restarts{};          // of a fold: see v1::Task. Each cut is one too.
  std::optional<v1::Task::Matrices> matrices{};  // of a product or a solve
};

}  // namespace pararuby::cluster
