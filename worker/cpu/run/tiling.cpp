#include "worker/cpu/run/tiling.h"

#include <algorithm>
#include <vector>

#include "support/turns.h"

namespace pararuby::cpu {
namespace {

// A cache line of the narrowest entries.
constexpr std::int64_t kPatchRows = 64;
constexpr std::int64_t kPatchColumns = 2048;
// Enough to pay for a call of the kernel, and few enough lines to stay in the cache.
constexpr std::int64_t kStripColumns = 128;

// How a value follows from the index.
struct Descent {
  std::optional<int> parameter;  // that it is
  bool is_index = false;
  std::optional<int>
      row_of;  // it moves by one from row to row, with this parameter as their length
  bool has_column = false;
  bool has_stride = false;  // it has a multiple of the column
};

Descent follow(const v1::Instruction& instruction, const Descent& a, const Descent& b) {
  Descent made;
  switch (instruction.opcode()) {
    case v1::OPCODE_INDEX:
      made.is_index = true;
      break;
    case v1::OPCODE_PARAMETER:
      made.parameter = static_cast<int>(instruction.immediate());
      break;
    case v1::OPCODE_DIVIDE_UNSIGNED:
      if (a.is_index) made.row_of = b.parameter;
      break;
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_WRAPPING_MULTIPLY:
      made.has_stride = a.has_column || b.has_column;
      break;
    case v1::OPCODE_ADD:
    case v1::OPCODE_WRAPPING_ADD:
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_WRAPPING_SUBTRACT:
    case v1::OPCODE_AND:
    case v1::OPCODE_WRAP_INDEX:
      made.row_of = a.row_of ? a.row_of : b.row_of;
      made.has_column = a.is_index || a.has_column || b.has_column;
      made.has_stride = a.has_stride || b.has_stride;
      break;
    default:
      break;
  }
  return made;
}

std::int64_t row_length(const Work& work) {
  const std::optional<int> parameter = work.executable.row_length_parameter;
  return parameter ? work.job.task().parameters(*parameter) : 0;
}

}  // namespace

std::optional<int> find_transposition(const v1::Stage& stage) {
  if (!stage.has_store()) return std::nullopt;
  std::vector<Descent> values(stage.element().values_size());
  for (const v1::Instruction& instruction : stage.element().body()) {
    const auto operand = [&](int which) {
      return which < instruction.operands_size() ? values[instruction.operands(which)] : Descent{};
    };
    const Descent first = operand(0);
    const v1::Opcode opcode = instruction.opcode();
    const bool is_load = opcode == v1::OPCODE_LOAD || opcode == v1::OPCODE_WINDOW_LOAD;
    if (is_load && first.row_of && first.has_stride) return first.row_of;
    if (instruction.results_size() == 1) {
      values[instruction.results(0)] = follow(instruction, first, operand(1));
    }
  }
  return std::nullopt;
}

// A loop might never end for an element that the order of the indices would not have reached.
bool PatchQueue::suits(const Work& work) {
  const std::int64_t width = row_length(work);
  return work.job.may_wait() && !work.executable.layout.has_loops && width >= 2 * kStripColumns &&
         width <= work.indices.size() / 2;
}

PatchQueue::PatchQueue(const Work& work)
    : work_(work),
      width_(row_length(work)),
      lead_(work.indices.begin % width_),
      rows_((lead_ + work.indices.size() - 1) / width_ + 1) {}

// After a fault it goes on, since later patches of the same rows have lower indices too.
void PatchQueue::drain(const std::function<void(IndexRange)>& run_piece) {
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
