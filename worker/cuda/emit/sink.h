#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "support/index_range.h"

namespace pararuby::execute {
class Job;
}

namespace pararuby::cuda {

struct Executable;
class BatchRunner;

// What differs between the kinds of stage. Each is defined in its own file of sinks/.
struct Sink {
  const char* header = nullptr;      // in kernels/cuda/device
  std::vector<const char*> kernels;  // its function templates, in the order of Library::kernels

  // The shape of a thread's share of a tile; see kernels/cuda/tuning.h.
  bool has_runs = true;  // or else it takes one element from each row
  int most_rows = 1;
  std::int64_t most_columns = std::numeric_limits<std::int64_t>::max();

  // A scan has none; see sinks/scan.h.
  std::unique_ptr<BatchRunner> (*create_runner)(const Executable&, execute::Job&,
                                                IndexRange) = nullptr;
};

template <class SinkRunner>
std::unique_ptr<BatchRunner> create(const Executable& executable, execute::Job& job,
                                    IndexRange indices) {
  return std::make_unique<SinkRunner>(executable, job, indices);
}

Sink store_sink();
Sink stencil_sink();  // a store that has an IN_BAND
Sink reduce_sink();
Sink scan_sink();
Sink select_sink();
Sink count_sink();

}  // namespace pararuby::cuda
