#include "worker/linalg/panel.h"

#include <algorithm>

namespace pararuby::linalg {
namespace {

using execute::Job;

// Some rows and columns of a matrix that is stored with this stride, or its transpose if that is.
Block block_of(std::shared_ptr<store::Chunk> chunk, IndexRange rows, IndexRange columns,
               std::int64_t stride, bool transposed, std::size_t entry_bytes) {
  if (transposed) std::swap(rows, columns);
  const std::size_t begin = (rows.begin * stride + columns.begin) * entry_bytes;
  const std::size_t end = ((rows.end - 1) * stride + columns.end) * entry_bytes;
  return {std::move(chunk), {begin, end}, stride};
}

Panel panel_of(const Job& job, IndexRange elements) {
  const v1::Stage::Gemm& gemm = job.stage().gemm();
  const v1::Task::Matrices& whole = job.task().matrices();
  const std::int64_t width = whole.columns();
  const IndexRange rows{elements.begin / width, (elements.end - 1) / width + 1};
  const IndexRange columns{elements.begin % width, (elements.end - 1) % width + 1};
  const IndexRange depth{0, whole.depth()};

  Panel panel;
  panel.elements = elements;
  panel.product = {gemm.dtype(),       rows.size(),        columns.size(), depth.size(),
                   gemm.transpose_a(), gemm.transpose_b(), whole.alpha(),  whole.beta()};
  const std::size_t bytes = panel.product.entry_bytes();
  panel.b = block_of(job.table_chunks()[0], depth, columns,
                     gemm.transpose_b() ? depth.size() : width, gemm.transpose_b(), bytes);
  if (gemm.transpose_a()) {
    panel.a = block_of(job.table_chunks()[1], rows, depth, whole.rows(), true, bytes);
  } else {
    const auto entries = job.windows()[0].entries_for(elements, job.caller());
    panel.a = {entries.chunk, {entries.begin, entries.end}, depth.size()};
  }
  if (whole.beta() != 0) panel.c = {job.input_chunks()[0], job.input_range(0, elements), width};
  panel.output = {job.output_chunks()[0], job.output_range(0, elements), width};
  return panel;
}

}  // namespace

std::vector<Panel> panels_of(const Job& job, IndexRange indices) {
  const std::int64_t width = job.task().matrices().columns();
  std::vector<Panel> panels;
  while (!indices.empty()) {
    const std::int64_t column = indices.begin % width;
    const std::int64_t count = column == 0 && indices.size() >= width
                                   ? indices.size() / width * width
                                   : std::min(width - column, indices.size());
    panels.push_back(panel_of(job, {indices.begin, indices.begin + count}));
    indices.begin += count;
  }
  return panels;
}

}  // namespace pararuby::linalg
