#include "worker/linalg/host_kernel.h"

#include <cstring>

#include "worker/linalg/openblas.h"

namespace pararuby::linalg {
namespace {

constexpr double kQuickProductCost = 1 << 20;

Matrix output_of(const Panel& panel) {
  const Product& product = panel.product;
  return {panel.output.chunk->host_memory().data.get() + panel.output.range.begin, product.dtype,
          product.rows, product.columns, panel.output.stride};
}

}  // namespace

HostKernel::HostKernel(const ThreadTeam& team, v1::TaskResult& report) : team_(team) {
  if (!OpenBlas().takes_one_caller()) return;
  report.add_warnings(
      "this is a serial build of OpenBLAS, so matrices get one core. On Debian or Ubuntu, install "
      "the package libopenblas0-pthread");
}

void HostKernel::run(execute::Job& job, IndexRange indices, unsigned threads) const {
  const auto start_of = [](const Block& block) {
    return block.chunk->host_memory().data.get() + block.range.begin;
  };
  for (const Panel& panel : panels_of(job, indices)) {
    const Matrix output = output_of(panel);
    const std::byte* const c = panel.c.chunk ? start_of(panel.c) : nullptr;
    const auto copy_c = [&](IndexRange rows, IndexRange columns) {
      for (std::int64_t row = rows.begin; c != nullptr && row < rows.end; ++row) {
        const std::size_t offset = (row * output.stride + columns.begin) * output.entry_bytes();
        std::memcpy(output.data + offset, c + offset, columns.size() * output.entry_bytes());
      }
    };
    host(job, threads)
        .multiply({panel.product, start_of(panel.a), panel.a.stride, start_of(panel.b),
                   panel.b.stride, output.data, output.stride},
                  copy_c, [&](IndexRange rows, IndexRange columns) {
                    job.note_progress(rows.size() * columns.size());
                  });
  }
}

void HostKernel::update(const Update& update, execute::Job& job, unsigned threads) const {
  host(job, threads).multiply(update);
}

bool is_quick_with(const v1::Task::Matrices& matrices) {
  return cost_of(matrices.rows(), matrices.columns(), matrices.depth()) < kQuickProductCost;
}

}  // namespace pararuby::linalg
