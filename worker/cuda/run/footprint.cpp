#include "worker/cuda/run/footprint.h"

#include <algorithm>

#include "ir/stage.h"
#include "proto/dtypes.h"
#include "worker/execute/reads.h"

namespace pararuby::cuda {
namespace {

using execute::Job;

// The rest of the memory is for kernels' workspaces.
constexpr double kShareOfColumns = 0.75;
// Cuts fall on multiples of this, which keeps loads aligned and lets the pool use memory again.
constexpr std::int64_t kCutGrain = 1024;
constexpr double kLeastShareOfShortCut = 1.0 / 16;  // of the memory
// A GPU copies this much in the time of the round trip that one more cut would cost.
constexpr std::size_t kLargestCopiedPiece = std::size_t{32} << 20;

// What the job needs whatever the range. Sizes are floats, since a task's can pass 64 bits.
double fixed_bytes(const Job& job) {
  double bytes = static_cast<double>(job.counts().size_bytes());
  const store::Chunks& tables = job.table_chunks();
  for (auto table = tables.begin(); table != tables.end(); ++table) {
    if (std::find(tables.begin(), table, *table) == table) {
      bytes += static_cast<double>((*table)->size());
    }
  }
  return bytes;
}

double column_bytes(const Job& job, IndexRange indices) {
  double bytes = static_cast<double>(execute::bytes_read(job, indices));
  if (job.stage().has_count() || job.task().only_nodes()) return bytes;
  // A sort needs a second copy, and a select room for what it might keep and for what it does.
  const double copies = job.task().sort() || job.stage().has_select() ? 2 : 1;
  for (const int dtype : outputs_of(job.stage())) {
    bytes += copies * static_cast<double>(entry_size(dtype)) * static_cast<double>(indices.size());
  }
  return bytes;
}

double room_for_columns(std::size_t limit, const Job& job) {
  return (static_cast<double>(limit) - fixed_bytes(job)) * kShareOfColumns;
}

// The longest start of a range that fits. It is empty if that would be mostly overhead: a few
// elements will do only if they read much, and mostly not what the next ones will read again.
IndexRange start_that_fits(std::size_t limit, const Job& job, IndexRange indices) {
  const double room = room_for_columns(limit, job);
  const auto fits = [&](IndexRange part) { return column_bytes(job, part) <= room; };
  const IndexRange start = execute::longest_start(indices, fits);
  if (start.end == indices.end) return indices;
  if (start.size() >= kCutGrain) return {start.begin, start.end - start.size() % kCutGrain};
  const bool is_worth_it = room >= static_cast<double>(limit) * kLeastShareOfShortCut &&
                           column_bytes(job, {indices.begin, indices.begin + 1}) <= room / 2;
  return is_worth_it ? start : IndexRange{};
}

// A range ends where it would leave a large piece, or where it would come to lie within one.
std::int64_t cut_for_pieces(const Device& device, std::size_t limit, const Job& job,
                            IndexRange indices) {
  const std::size_t large = std::min(kLargestCopiedPiece, limit / 16);
  for (int column = 0; column < execute::columns_read(job); ++column) {
    const std::vector<execute::Read> reads = execute::reads_of(job, column, indices);
    if (reads.size() != 1 || reads[0].chunk->find_piece(device, reads[0].range)) continue;
    for (const store::Piece& piece : reads[0].chunk->pieces_in(reads[0].range)) {
      if (piece.device != &device || piece.end - piece.begin < large) continue;
      const IndexRange inside =
          execute::readers_within(job, column, indices, {piece.begin, piece.end});
      if (inside.empty()) continue;
      indices.end = inside.begin == indices.begin ? inside.end : inside.begin;
      break;
    }
  }
  return indices.end;
}

}  // namespace

bool overflows(const Job& job, const Card& card) {
  const IndexRange whole{job.task().begin(), job.task().end()};
  if (whole.empty()) return false;
  const auto limit = static_cast<double>(limit_within(card.budget(), job.task().gpu_memory()));
  return column_bytes(job, whole) > (limit - fixed_bytes(job)) * card.peers();
}

bool fits_at_once(std::size_t limit, const Job& job, IndexRange indices) {
  return fixed_bytes(job) + column_bytes(job, indices) <= static_cast<double>(limit);
}

bool can_stream(std::size_t limit, const Job& job) {
  const std::int64_t begin = job.task().begin();
  const IndexRange shortest{begin, begin + std::min(kCutGrain, job.task().end() - begin)};
  return shortest.empty() || !start_that_fits(limit, job, shortest).empty();
}

std::int64_t next_cut(const Device& device, std::size_t limit, const Job& job, IndexRange indices) {
  const IndexRange start = start_that_fits(limit, job, indices);
  // If nothing is sure to fit, allocating the least will tell.
  indices.end = start.empty() ? indices.begin + std::min(kCutGrain, indices.size()) : start.end;
  // Each range of a sort is a run, and merging those costs more than any copy.
  return job.task().sort() ? indices.end : cut_for_pieces(device, limit, job, indices);
}

}  // namespace pararuby::cuda
