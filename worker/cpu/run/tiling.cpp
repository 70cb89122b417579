#include "worker/cpu/run/tiling.h"

#include <algorithm>
#include <cmath>

#include "support/thread_team.h"

namespace pararuby::cpu {
namespace {

// A cache line of the narrowest entries.
constexpr std::int64_t kPatchRows = 64;
constexpr std::int64_t kPatchColumns = 2048;
// Enough to pay for a call of the kernel, and few enough lines to stay in the cache.
constexpr std::int64_t kStripColumns = 128;
// A cache line of the widest entries.
constexpr double kLeastStride = 8;

std::int64_t row_length(const Work& work) {
  const std::optional<GroupLayout::Tiling>& tiling = work.executable.layout.tiling;
  if (!tiling) return 0;
  const auto& parameters = work.job.task().parameters();
  auto stride = static_cast<double>(tiling->stride.factor);
  for (const std::int64_t number : tiling->stride.parameters) {
    stride *= static_cast<double>(parameters[static_cast<int>(number)]);
  }
  return std::abs(stride) >= kLeastStride ? parameters[tiling->row_length] : 0;
}

}  // namespace

bool PatchQueue::suits(const Work& work) {
  const std::int64_t width = row_length(work);
  return width >= 2 * kStripColumns && width <= work.indices.size() / 2;
}

PatchQueue::PatchQueue(const Work& work)
    : work_(work),
      width_(row_length(work)),
      lead_(work.indices.begin % width_),
      rows_((lead_ + work.indices.size() - 1) / width_ + 1) {}

// After a fault it goes on, since later patches of the same rows have lower indices too.
void PatchQueue::drain(FunctionRef<void(IndexRange)> run_piece) {
  const std::int64_t across = (width_ - 1) / kPatchColumns + 1;
  while (!turn_is_over()) {
    const std::int64_t patch = next_++;
    const std::int64_t top = patch / across * kPatchRows;
    if (top >= rows_ || !work_.job.wants(index_at(top, 0))) return;
    const std::int64_t left = patch % across * kPatchColumns;
    std::int64_t done = 0;
    for (std::int64_t column = left; column < std::min(left + kPatchColumns, width_);
         column += kStripColumns) {
      for (std::int64_t row = top; row < std::min(top + kPatchRows, rows_); ++row) {
        const IndexRange piece{index_at(row, column), index_at(row, column + kStripColumns)};
        run_piece(piece);
        done += piece.size();
      }
    }
    work_.job.note_progress(done);
  }
}

std::int64_t PatchQueue::index_at(std::int64_t row, std::int64_t column) const {
  const IndexRange all = work_.indices;
  const std::int64_t offset = row * width_ + std::min(column, width_) - lead_;
  if (offset <= 0) return all.begin;
  if (offset >= all.size()) return all.end;
  const std::int64_t origin = work_.job.task().begin();
  return std::max(origin + ((all.begin + offset - origin) & -work_.group_size()), all.begin);
}

}  // namespace pararuby::cpu
