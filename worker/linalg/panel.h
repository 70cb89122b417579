// The part of a Gemm stage's product that a range of its output stands for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "worker/execute/job.h"

namespace pararuby::linalg {

// Output = alpha * A * B + beta * C, where the output and C have `rows` by `columns` entries. A
// has `rows` by `depth` and B `depth` by `columns`, or the reverse if it is stored transposed. All
// are row-major. No size is 0, and only `rows` can reach 2^31.
struct Product {
  v1::Dtype dtype = v1::DTYPE_FLOAT64;  // or float32
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 0;

  [[nodiscard]] std::size_t entry_bytes() const {
    return dtype == v1::DTYPE_FLOAT32 ? sizeof(float) : sizeof(double);
  }
};

// A rectangle of entries in a chunk, as it is stored.
struct Block {
  std::shared_ptr<store::Chunk> chunk;
  store::Range range;       // from its first entry to the end of its last, in bytes
  std::int64_t stride = 0;  // from one row to the next, in entries; below 2^31

  [[nodiscard]] std::byte* on_host() const { return chunk->host_memory().data.get() + range.begin; }
};

// Some whole rows of the output, or a part of one row. So C and the output have no gaps.
struct Panel {
  IndexRange elements;
  Product product;
  Block a;
  Block b;
  Block c;  // with no chunk if beta is 0
  Block output;
};

// At most three, in order. The range is not empty, and the job's stage is a Gemm.
std::vector<Panel> panels_of(const execute::Job& job, IndexRange indices);

}  // namespace pararuby::linalg
