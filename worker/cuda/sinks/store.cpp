#include <span>
#include <vector>

#include "worker/cuda/emit/tuning.h"
#include "worker/cuda/run/batch_runner.h"

namespace pararuby::cuda {
namespace {

// Deferring takes memory for each element of a batch.
constexpr int kDeferringBatchLevel = 20;

class StoreRunner final : public BatchRunner {
 public:
  StoreRunner(const Executable& executable, execute::Job& job, IndexRange indices)
      : BatchRunner(executable, job, indices, true) {}

  [[nodiscard]] IndexRange batch_from(std::int64_t begin, int level) const override {
    return BatchRunner::batch_from(begin,
                                   job().task().defer_faults() ? kDeferringBatchLevel : level);
  }

  bool run(IndexRange batch) override {
    begin_batch(batch, batch.begin);
    if (job().task().defer_faults()) {
      const std::size_t size = batch.size() * sizeof(kernels::DeferredFault);
      call().deferred_faults = workspace(size);
      pipeline().fill(call().deferred_faults, 0xff, size);
    }
    if (!launch_elements(0, batch.begin, layout().tile_level()) || !end_batch()) return false;
    if (report().deferred != kernels::kUntouched) add_deferred_faults(batch);
    return check_soundness();
  }

 private:
  void add_deferred_faults(IndexRange batch) {
    std::vector<kernels::DeferredFault> faults(batch.size());
    pipeline().download(std::as_writable_bytes(std::span(faults)), call().deferred_faults);
    pipeline().finish();
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      if (faults[i].position < 0) continue;
      job().add_fault(batch.begin + i, faults[i].position, faults[i].detail);
    }
  }
};

}  // namespace

Sink store_sink() {
  return {.header = "store.h",
          .kernels = {"store_elements"},
          .most_rows = PARARUBY_TUNED(kMostStoreRows),
          .create_runner = create<StoreRunner>};
}

Sink stencil_sink() {
  return {.header = "stencil.h",
          .kernels = {"store_stencil"},
          .has_runs = false,
          .most_rows = PARARUBY_TUNED(kMostStencilRows),
          .create_runner = create<StoreRunner>};
}

}  // namespace pararuby::cuda
