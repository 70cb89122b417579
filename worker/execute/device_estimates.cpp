#include "worker/execute/device_estimates.h"

#include <algorithm>
#include <cmath>

#include "worker/execute/reads.h"

namespace pararuby::execute {
namespace {

using store::Range;

// Guesses, which measurements replace.
constexpr double kCpuFixedSeconds = 10e-6;
constexpr double kGpuFixedSeconds = 40e-6;
constexpr double kBusBytesPerSecond = 25e9;
constexpr double kPackingSeconds = 1e-9;  // that a CPU spends on each entry of B, in each piece

// A piece of a product has about so many rows at least, if there are many, and so many
// multiplications.
struct LeastPanel {
  std::int64_t rows;
  std::int64_t multiplications;
};
constexpr LeastPanel kLeastCpuPanel{64, 1 << 18};
constexpr LeastPanel kLeastGpuPanel{128, 1 << 24};
constexpr std::int64_t kFewestPanels = 16;

// The parts of a read that a device has. Null stands for the CPU.
std::vector<Range> held_of(const Read& read, const Device* gpu) {
  if (gpu == nullptr) return read.chunk->held_on_host(read.range);
  store::ByteSet held;
  for (const store::Piece& piece : read.chunk->pieces_in(read.range)) {
    if (piece.device == gpu) held.add({piece.begin, piece.end});
  }
  return held.ranges_in(read.range);
}

bool holds_all(const Read& read, const Device* gpu) {
  const std::vector<Range> held = held_of(read, gpu);
  return read.range.size() == 0 || (!held.empty() && held.front().size() == read.range.size());
}

// For a range that crosses no seam.
IndexSet elements_held(const Job& job, int column, IndexRange indices, const Device* gpu) {
  IndexSet elements;
  const std::vector<Read> reads = reads_of(job, column, indices);
  if (std::all_of(reads.begin(), reads.end(), [&](auto read) { return holds_all(read, gpu); })) {
    elements.add(indices);
  } else if (reads.size() == 1) {
    for (const Range range : held_of(reads.front(), gpu)) {
      elements.add(readers_within(job, column, indices, range));
    }
  }
  return elements;
}

std::vector<IndexRange> ranges_held(const Job& job, IndexRange whole, const Device* gpu) {
  IndexSet lacking;
  for (IndexRange part{0, whole.begin}; part.end < whole.end;) {
    part = {part.end, next_seam(job, {part.end, whole.end})};
    for (int column = 0; column < columns_read(job); ++column) {
      for (const IndexRange gap : elements_held(job, column, part, gpu).gaps_in(part)) {
        lacking.add(gap);
      }
    }
  }
  return lacking.gaps_in(whole);
}

double seconds_to_move(std::size_t bytes) {
  return static_cast<double>(bytes) / kBusBytesPerSecond;
}

double moving_seconds(const Job& job, IndexRange indices) {
  return seconds_to_move(bytes_read(job, indices)) / static_cast<double>(indices.size());
}

// Pieces are whole rows, which all cost the same, and each of a CPU's goes over all of B.
void fit_to_product(split::Splitter::Executor& executor, bool is_gpu, std::int64_t rows,
                    std::int64_t columns, std::int64_t depth) {
  const LeastPanel least = is_gpu ? kLeastGpuPanel : kLeastCpuPanel;
  executor.grain = columns * std::max({std::min(least.rows, rows / kFewestPanels),
                                       least.multiplications / depth / columns, std::int64_t{1}});
  executor.speed.unevenness = 0;
  if (is_gpu) return;
  executor.fixed_seconds += static_cast<double>(depth * columns) * kPackingSeconds;
}

}  // namespace

std::uint64_t speed_key(std::uint64_t stage_hash, const v1::Task& task) {
  const std::uint64_t manner = std::uint64_t{task.threads()} << 3 | (task.sort() ? 4U : 0U) |
                               (task.only_nodes() ? 2U : 0U) | (task.will_fetch() ? 1U : 0U);
  const v1::Task::Matrices& sizes = task.matrices();
  if (!task.has_matrices()) return stage_hash + manner;
  // A product's rate changes little with its width, unless it is thin.
  return with_sizes(stage_hash + manner, sizes.depth(), std::ilogb(sizes.columns()) / 2);
}

std::uint64_t with_sizes(std::uint64_t key, std::int64_t first, std::int64_t second) {
  constexpr std::uint64_t kScatter = 0x9e3779b97f4a7c15;
  return ((key ^ first) * kScatter ^ second) * kScatter;
}

split::Splitter::Executor estimate_for(const Assignment& assignment, const Job& job,
                                       std::uint64_t key, IndexRange indices) {
  const Device* const gpu = assignment.is_gpu() ? assignment.device : nullptr;
  split::Splitter::Executor executor{
      .grain = assignment.kernel->grain(),
      .fixed_seconds = gpu != nullptr ? kGpuFixedSeconds : kCpuFixedSeconds,
      .held = ranges_held(job, indices, gpu),
      .speed = assignment.speeds->recall(key)};
  if (executor.held.size() != 1 || executor.held.front().size() < indices.size()) {
    executor.moving_seconds = moving_seconds(job, indices);
  }
  for (const auto& table : job.table_chunks()) {
    if (!holds_all({table.get(), {0, table->size()}}, gpu)) {
      executor.fixed_seconds += seconds_to_move(table->size());
    }
  }
  if (job.stage().has_gemm()) {
    const v1::Task::Matrices& sizes = job.task().matrices();
    fit_to_product(executor, gpu != nullptr, indices.size() / sizes.columns(), sizes.columns(),
                   sizes.depth());
  }
  return executor;
}

split::Splitter::Executor estimate_for_update(const Assignment& assignment,
                                              const v1::Task::Matrices& sizes,
                                              std::size_t entry_bytes, std::uint64_t key) {
  split::Splitter::Executor executor{.fixed_seconds = kCpuFixedSeconds,
                                     .speed = assignment.speeds->recall(key)};
  if (assignment.is_gpu()) {
    executor.fixed_seconds =
        kGpuFixedSeconds + seconds_to_move(sizes.depth() * sizes.columns() * entry_bytes);
  }
  fit_to_product(executor, assignment.is_gpu(), sizes.rows(), sizes.columns(), sizes.depth());
  return executor;
}

split::Splitter::Executor estimate_for_cold_gpu(double start_seconds, const Job& job,
                                                IndexRange indices) {
  return {.fixed_seconds = kGpuFixedSeconds,
          .moving_seconds = moving_seconds(job, indices),
          .start_seconds = start_seconds};
}

}  // namespace pararuby::execute
