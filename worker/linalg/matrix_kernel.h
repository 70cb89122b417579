#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/execute/device.h"
#include "worker/linalg/panel.h"

namespace pararuby::linalg {

// A product that takes the place of its C, all in the host's memory. Strides are as in Block.
struct Update {
  Product product;
  const std::byte* a = nullptr;
  std::int64_t a_stride = 0;
  const std::byte* b = nullptr;
  std::int64_t b_stride = 0;
  std::byte* c = nullptr;
  std::int64_t c_stride = 0;
};

// What Device::load gives for a Gemm or a Solve stage. It serves both dtypes, and needs no
// compiler.
//
// Only a Gemm gets to `run`, which makes the panels_of its range and notes its progress. A GPU
// takes a range of any size, whatever room it has: it reads what it holds where that lies, and
// streams the rest in tiles. So a Device has no cause to cut or to refuse either kind of job.
class MatrixKernel : public Kernel {
 public:
  // For the trailing matrix of a Solve, with alpha -1, beta 1 and no transposes. Other threads
  // write the entries between the rows of A, B and C meanwhile, so it neither reads nor writes
  // those.
  //
  // It throws kCancelled soon after the job stops wanting index 0. C means nothing once it has
  // thrown, but the device no longer touches it.
  virtual void update(const Update& update, execute::Job& job, unsigned threads) const = 0;

  // Neither kind of stage has a tree.
  void merge_earlier_nodes(execute::Job& /*job*/) const final {}
  bool scan(execute::Job& /*job*/, IndexRange /*indices*/, execute::NodeStack& /*nodes*/,
            bool /*with_outputs*/, unsigned /*threads*/) const final {
    return false;
  }
  bool append_nodes(execute::Job& /*job*/, execute::NodeStack& /*nodes*/,
                    const execute::NodeStack& /*later*/) const final {
    return false;
  }
};

}  // namespace pararuby::linalg
