#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "ir/stage.h"
#include "worker/cuda/memory/pipeline.h"

namespace pararuby::cuda {

// Queues Task.sort of `count` entries of the columns, in place. It allocates one more copy of them,
// and a workspace of a few percent of that.
// Returns false, with the columns as they were, if the card has no sort.
bool sort_on_card(Pipeline& pipeline, const Dtypes& dtypes, std::span<const DeviceAddress> columns,
                  std::int64_t count, const std::function<DeviceAddress(std::size_t)>& allocate);

}  // namespace pararuby::cuda
