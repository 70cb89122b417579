#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "worker/cuda/emit/tuning.h"
#include "worker/cuda/run/batch_runner.h"

namespace pararuby::cuda {
namespace {

// The bins stay on the GPU for the whole range, and reach the job only when nothing can fail.
class CountRunner final : public BatchRunner {
 public:
  CountRunner(const Executable& executable, execute::Job& job, IndexRange indices)
      : BatchRunner(executable, job, indices, false), size_(job.counts().size_bytes()) {
    call().bins = job.task().bins();
    if (size_ == 0) return;
    call().counts = columns().allocate(size_)->address();
    pipeline().fill(call().counts, 0, size_);
  }

  bool run(IndexRange batch) override {
    const int level =
        layout().tile_level() +
        (layout().unrolled() ? std::countr_zero<unsigned>(PARARUBY_TUNED(kTilesPerCount)) : 0);
    begin_batch(batch, batch.begin);
    return launch_elements(0, batch.begin, level) && end_batch() && check_soundness();
  }

  void keep_results() override {
    const Bytes found = allocate_bytes(size_);
    pipeline().download(found.span(), call().counts);
    BatchRunner::keep_results();

    const std::span<std::int64_t> counts = job().counts();
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      std::int64_t count = 0;
      std::memcpy(&count, found.data.get() + bin * sizeof count, sizeof count);
      if (count != 0) std::atomic_ref(counts[bin]).fetch_add(count, std::memory_order_relaxed);
    }
    count_moved(job().caller(), size_);
  }

 private:
  std::size_t size_;
};

}  // namespace

Sink count_sink() {
  return {.header = "count.h",
          .kernels = {"count_elements"},
          .most_rows = PARARUBY_TUNED(kMostCountRows),
          .create_runner = create<CountRunner>};
}

}  // namespace pararuby::cuda
