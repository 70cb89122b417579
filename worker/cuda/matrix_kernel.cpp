#include "worker/cuda/matrix_kernel.h"

#include <algorithm>
#include <utility>

#include "worker/cuda/driver/health.h"
#include "worker/cuda/product_tiling.h"
#include "worker/cuda/run/columns.h"
#include "worker/cuda/run/footprint.h"
#include "worker/cuda/streamed_product.h"
#include "worker/linalg/matrix_kernel.h"

namespace pararuby::cuda {
namespace {

using execute::Job;
using linalg::Panel;

// cuBLAS's thread blocks take up to this many rows each.
constexpr std::int64_t kRowGrain = 128;
// The first rows go up and the last come down while the card idles, so they are a small part.
constexpr std::int64_t kCallsWhileStreaming = 8;

std::int64_t rows_in_one_call(const linalg::Product& product, bool streams) {
  const double operations_in_row =
      2 * static_cast<double>(product.columns) * static_cast<double>(product.depth);
  auto rows = static_cast<std::int64_t>(kMostOperationsInCall / operations_in_row);
  if (streams) {
    const auto rows_in_buffer = static_cast<std::int64_t>(
        Pipeline::kStagingBytes / ((product.depth + product.columns) * product.entry_bytes()));
    rows = std::min(rows, std::max(product.rows / kCallsWhileStreaming, rows_in_buffer));
  }
  // The calls are made equal, so that the last is not left too small to fill the card.
  const std::int64_t calls = (product.rows - 1) / std::max(rows, kRowGrain) + 1;
  return ((product.rows - 1) / calls / kRowGrain + 1) * kRowGrain;
}

// A range whose matrices all fit on the card. Like any other stage's columns, they are used where
// they lie or else stay once they have gone up.
class ResidentProduct {
 public:
  ResidentProduct(const Device& device, const std::shared_ptr<Card>& card, Job& job,
                  IndexRange indices)
      : job_(job),
        indices_(indices),
        pipeline_(*card),
        columns_(device, card, *pipeline_, job, indices) {}

  // While the card makes some rows, the last ones come down and then the next ones go up.
  void run() {
    const bool streams = columns_.stream();
    IndexRange last;
    for (const Panel& panel : linalg::panels_of(job_, indices_)) {
      const std::int64_t most =
          std::min(rows_in_one_call(panel.product, streams), panel.product.rows) *
          panel.product.columns;
      for (IndexRange left = panel.elements; !left.empty(); left.begin = last.end) {
        job_.throw_if_cancelled();
        const IndexRange next{left.begin, left.begin + std::min(most, left.size())};
        multiply(linalg::panels_of(job_, next).front());
        receive(std::exchange(last, next));
      }
    }
    pipeline_->finish();
    receive(last);
    columns_.keep();
  }

 private:
  void multiply(const Panel& panel) {
    const linalg::Product& product = panel.product;
    const std::size_t entry = product.entry_bytes();
    const std::int64_t first = panel.elements.begin;
    columns_.send_inputs(panel.elements.end);

    const std::int64_t row = first / panel.output.stride;
    const DeviceAddress a = product.transpose_a
                                ? columns_.table(1) + panel.a.range.begin
                                : columns_.window(0).address + row * product.depth * entry;
    const DeviceAddress b = columns_.table(0) + panel.b.range.begin;
    const DeviceAddress output = columns_.output(0) + first * entry;
    if (product.beta != 0) {
      pipeline_->copy(output, columns_.input(0) + first * entry, panel.output.range.size());
    }
    pipeline_->multiply(blas_product_of(product, {a, panel.a.stride}, {b, panel.b.stride},
                                        {output, panel.output.stride}));
  }

  void receive(IndexRange elements) {
    if (elements.empty()) return;
    columns_.receive_outputs(elements);
    job_.note_progress(elements.size());
  }

  Job& job_;
  IndexRange indices_;
  Card::Loan pipeline_;
  Columns columns_;
};

class CudaMatrixKernel final : public linalg::MatrixKernel {
 public:
  CudaMatrixKernel(const Device& device, std::shared_ptr<Card> card)
      : device_(device), card_(std::move(card)) {
    Card::Loan(*card_)->start_blas();
  }

  void run(Job& job, IndexRange indices, unsigned /*threads*/) const override {
    watching_health([&] {
      if (run_on_card(job, indices)) return;
      for (const Panel& panel : linalg::panels_of(job, indices)) stream(job, panel);
    });
  }

  void update(const linalg::Update& update, Job& job, unsigned /*threads*/) const override {
    watching_health([&] {
      stream_product(*card_,
                     {update.product,
                      {update.a, update.a_stride},
                      {update.b, update.b_stride},
                      {update.c, update.c_stride},
                      {update.c, update.c_stride}},
                     job);
    });
  }

 private:
  // Returns false, with nothing done, if the card has no room for all of the range.
  bool run_on_card(Job& job, IndexRange indices) const {
    if (!fits_at_once(limit_within(card_->budget(), job.task().gpu_memory()), job, indices)) {
      return false;
    }
    try {
      ResidentProduct(device_, card_, job, indices).run();
      return true;
    } catch (const DeviceFull&) {
      return false;
    }
  }

  void stream(Job& job, const Panel& panel) const {
    const auto on_host = [&](const linalg::Block& block) {
      return block.chunk ? block.chunk->read(block.range.begin, block.range.size(), job.caller())
                         : Bytes{};
    };
    const Bytes a = on_host(panel.a);
    const Bytes b = on_host(panel.b);
    const Bytes c = on_host(panel.c);
    const linalg::Block& output = panel.output;
    stream_product(*card_,
                   {panel.product,
                    {a.data.get(), panel.a.stride},
                    {b.data.get(), panel.b.stride},
                    {c.data.get(), panel.c.stride},
                    {output.on_host(), output.stride}},
                   job);
    output.chunk->mark_on_host(output.range);
  }

  const Device& device_;
  std::shared_ptr<Card> card_;
};

}  // namespace

std::shared_ptr<const Kernel> create_matrix_kernel(const Device& device,
                                                   std::shared_ptr<Card> card) {
  return std::make_shared<CudaMatrixKernel>(device, std::move(card));
}

}  // namespace pararuby::cuda
