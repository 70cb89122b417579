#include <algorithm>
#include <bit>
#include <vector>

#include "proto/dtypes.h"
#include "worker/cuda/emit/tuning.h"
#include "worker/cuda/run/batch_runner.h"

namespace pararuby::cuda {
namespace {

// The kernel needs room for a whole batch, of which only what it keeps is then copied out.
constexpr std::size_t kMostRoom = std::size_t{256} << 20;

class SelectRunner final : public BatchRunner {
 public:
  SelectRunner(const Executable& executable, execute::Job& job, IndexRange indices)
      : BatchRunner(executable, job, indices, false) {
    const Dtypes& outputs = job.stage().select().outputs();
    const std::size_t element_bytes = record_bytes(outputs);
    const std::size_t elements = kMostRoom / std::max<std::size_t>(element_bytes, 1);
    batch_level_ = static_cast<int>(std::bit_width(elements)) - 1;

    const std::int64_t entries = std::min(std::int64_t{1} << batch_level_, indices.size());
    for (int i = 0; i < outputs.size(); ++i) {
      set_output(
          i, room_.emplace_back(columns().allocate(entries * entry_size(outputs[i])))->address());
    }
  }

  [[nodiscard]] IndexRange batch_from(std::int64_t begin, int level) const override {
    return BatchRunner::batch_from(begin, std::min(level, batch_level_));
  }

  bool run(IndexRange batch) override {
    begin_batch(batch, batch.begin);
    clear_posts({0, batch.size()}, 1);
    if (!launch_elements(0, batch.begin, layout().tile_level()) || !end_batch() ||
        !check_soundness()) {
      return false;
    }
    columns().keep_selected(batch, room_, static_cast<std::int64_t>(report().selected));
    return true;
  }

 private:
  int batch_level_ = 0;
  std::vector<std::shared_ptr<const CardBytes>> room_;
};

}  // namespace

Sink select_sink() {
  return {.header = "select.h",
          .kernels = {"select_elements"},
          .has_runs = false,
          .most_rows = PARARUBY_TUNED(kMostSelectRows),
          .create_runner = create<SelectRunner>};
}

}  // namespace pararuby::cuda
