#include "worker/execute/reads.h"

#include <algorithm>
#include <map>

namespace pararuby::execute {

std::int64_t next_seam(const Job& job, IndexRange indices) {
  if (job.stage().has_fold()) return indices.end;
  for (const Window& window : job.windows()) indices.end = window.next_seam(indices);
  return indices.end;
}

int columns_read(const Job& job) { return job.stage().inputs_size() + job.stage().windows_size(); }

std::vector<Read> reads_of(const Job& job, int column, IndexRange indices) {
  const int inputs = job.stage().inputs_size();
  if (column < inputs) {
    return {{job.input_chunks()[column].get(), job.input_range(column, indices)}};
  }
  std::vector<Read> reads;
  for (const Window::Entries& part : job.windows()[column - inputs].parts_for(indices)) {
    reads.push_back({part.chunk.get(), {part.begin, part.end}});
  }
  return reads;
}

std::size_t bytes_read(const Job& job, IndexRange indices) {
  std::map<const store::Chunk*, store::ByteSet> by_chunk;
  for (int column = 0; column < columns_read(job); ++column) {
    for (const Read& read : reads_of(job, column, indices)) by_chunk[read.chunk].add(read.range);
  }
  std::size_t bytes = 0;
  for (const auto& [chunk, ranges] : by_chunk) bytes += ranges.size();
  return bytes;
}

std::size_t bytes_missing_on_host(const Job& job, IndexRange indices) {
  std::size_t bytes = 0;
  const auto count = [&](const Read& read) {
    for (const store::Range gap : read.chunk->missing_on_host(read.range)) bytes += gap.size();
  };
  for (const auto& table : job.table_chunks()) count({table.get(), {0, table->size()}});
  for (int column = 0; column < columns_read(job); ++column) {
    std::ranges::for_each(reads_of(job, column, indices), count);
  }
  return bytes;
}

// Reads move steadily one way as the index grows, so the elements that pass are consecutive, and
// those before them overhang the side of the range that the first element does.
IndexRange readers_within(const Job& job, int column, IndexRange indices, store::Range range) {
  const auto overhang = [&](std::int64_t index) {
    const std::vector<Read> reads = reads_of(job, column, {index, index + 1});
    if (reads.empty()) return 0;
    return (reads.front().range.begin < range.begin ? 1 : 0) |
           (reads.front().range.end > range.end ? 2 : 0);
  };
  const int sides = overhang(indices.begin);
  const auto is_before = [&](IndexRange start) { return (overhang(start.end - 1) & sides) != 0; };
  indices.begin = longest_start(indices, is_before).end;
  if (indices.empty() || overhang(indices.begin) != 0) return {};
  return longest_start(indices, [&](IndexRange start) { return overhang(start.end - 1) == 0; });
}

IndexRange longest_start(IndexRange indices, const std::function<bool(IndexRange)>& passes) {
  if (indices.empty() || passes(indices)) return indices;
  std::int64_t good = indices.begin;
  for (std::int64_t bad = indices.end; bad - good > 1;) {
    const std::int64_t middle = good + (bad - good) / 2;
    (passes({indices.begin, middle}) ? good : bad) = middle;
  }
  return {indices.begin, good};
}

}  // namespace pararuby::execute
