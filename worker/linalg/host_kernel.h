#pragma once

#include "worker/linalg/host.h"
#include "worker/linalg/matrix_kernel.h"

namespace pararuby::linalg {

// A CPU device's MatrixKernel.
class HostKernel final : public MatrixKernel {
 public:
  static constexpr const char* kSource = "// OpenBLAS does this, so no code is generated.\n";

  // Throws kDevice if OpenBLAS is missing, and warns in the report if it is serial.
  HostKernel(const ThreadTeam& team, v1::TaskResult& report);

  [[nodiscard]] Host host(execute::Job& job, unsigned threads) const {
    return {team_, threads, job};
  }

  // The number of elements says too little: see is_quick_with.
  [[nodiscard]] double seconds_for(std::int64_t /*elements*/) const override { return 0; }
  void run(execute::Job& job, IndexRange indices, unsigned threads) const override;
  void update(const Update& update, execute::Job& job, unsigned threads) const override;

 private:
  const ThreadTeam& team_;
};

// Whether a thread that may not wait can do a task with these sizes. True if it has none.
bool is_quick_with(const v1::Task::Matrices& matrices);

}  // namespace pararuby::linalg
