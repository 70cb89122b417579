#include "worker/linalg/host_kernel.h"

#include <cstring>

#include "worker/linalg/openblas.h"

namespace pararuby::linalg {
namespace {

constexpr double kQuickProductCost = 1 << 24;

}  // namespace

HostKernel::HostKernel(const ThreadTeam& team, v1::TaskResult& report) : team_(team) {
  if (!OpenBlas().takes_one_caller()) return;
  report.add_warnings(
      "this is a serial build of OpenBLAS, so matrices get one core. On Debian or Ubuntu, install "
      "the package libopenblas0-pthread");
}

void HostKernel::run(execute::Job& job, IndexRange indices, unsigned threads) const {
  for (const Panel& panel : panels_of(job, indices)) {
    std::byte* const output = panel.output.on_host();
    const std::int64_t stride = panel.output.stride;
    const std::size_t entry = panel.product.entry_bytes();
    const std::byte* const c = panel.c.chunk ? panel.c.on_host() : nullptr;
    const auto copy_c = [&](IndexRange rows, IndexRange columns) {
      for (std::int64_t row = rows.begin; c != nullptr && row < rows.end; ++row) {
        const std::size_t offset = (row * stride + columns.begin) * entry;
        std::memcpy(output + offset, c + offset, columns.size() * entry);
      }
    };
    host(job, threads)
        .multiply({panel.product, panel.a.on_host(), panel.a.stride, panel.b.on_host(),
                   panel.b.stride, output, stride},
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
