#include "worker/cuda/cuda_kernel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <utility>

#include "worker/cuda/driver/health.h"
#include "worker/cuda/sinks/reduce.h"
#include "worker/cuda/sinks/scan.h"

namespace pararuby::cuda {
namespace {

using execute::Job;
using execute::NodeStack;

// A kernel without loops never looks up from its work, so a cancellation waits for the batch. A
// batch also ends in a round trip to the host. This is short for the one and long for the other.
constexpr double kBatchSeconds = 0.025;
constexpr int kSmallestBatchLevel = 20;
constexpr double kFastestGrowth = 16;

// Less would leave most of a GPU idle.
constexpr std::int64_t kGrain = 1 << 16;

class CudaKernel final : public Kernel {
 public:
  explicit CudaKernel(Executable executable) : executable_(std::move(executable)) {}

  [[nodiscard]] std::int64_t grain() const override { return kGrain; }

  void run(Job& job, IndexRange indices, unsigned /*threads*/) const override {
    watching_health([&] {
      run_batches(*executable_.layout.sink.create_runner(executable_, job, indices), job, indices,
                  true);
    });
  }

  void merge_earlier_nodes(Job& job) const override {
    watching_health([&] { ReduceRunner(executable_, job, {}).merge_earlier_nodes(); });
  }

  bool scan(Job& job, IndexRange indices, NodeStack& nodes, bool with_outputs,
            unsigned /*threads*/) const override {
    return watching_health([&] {
      ScanRunner runner(executable_, job, indices, nodes, with_outputs);
      const bool done = run_batches(runner, job, indices, with_outputs || job.task().only_nodes());
      nodes = runner.nodes();
      return done;
    });
  }

  bool append_nodes(Job& job, NodeStack& nodes, const NodeStack& later) const override {
    return watching_health([&] {
      ScanRunner runner(executable_, job, {}, nodes, false);
      const bool done = runner.append(later);
      nodes = runner.nodes();
      return done;
    });
  }

 private:
  bool run_batches(BatchRunner& runner, Job& job, IndexRange indices, bool is_progress) const {
    for (IndexRange batch{0, indices.begin}; batch.end < indices.end;) {
      batch = runner.batch_from(batch.end, batch_level_);
      const auto start = std::chrono::steady_clock::now();
      if (!job.wants(batch.begin) || !runner.run(batch)) return false;
      note_pace(batch.size(), std::chrono::steady_clock::now() - start);
      if (is_progress) job.note_progress(batch.size());
    }
    runner.keep_results();
    return true;
  }

  // A short batch is mostly overhead, so it never counts against longer ones.
  void note_pace(std::int64_t elements, std::chrono::duration<double> elapsed) const {
    const double growth = kBatchSeconds / std::max(elapsed.count(), kBatchSeconds / kFastestGrowth);
    const int level = std::clamp(std::ilogb(static_cast<double>(elements) * growth),
                                 kSmallestBatchLevel, kernels::kBatchLevel);
    if (level > batch_level_ || elapsed.count() > 2 * kBatchSeconds) batch_level_ = level;
  }

  Executable executable_;
  mutable std::atomic<int> batch_level_ = kSmallestBatchLevel;
};

}  // namespace

std::shared_ptr<const Kernel> create_kernel(Executable executable) {
  return std::make_shared<CudaKernel>(std::move(executable));
}

}  // namespace pararuby::cuda
