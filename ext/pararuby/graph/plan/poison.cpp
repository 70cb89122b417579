#include <algorithm>
#include <utility>

#include "ext/pararuby/graph/plan/primitive.h"
#include "ir/fault_entry.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

using cluster::Column;

constexpr std::int64_t kFillerEntries = std::int64_t{1} << 20;

// Appends `count` entries, as repeats of one chunk that is filled with `word`.
void fill(std::vector<Column::Slice>& slices, v1::Dtype dtype, std::int64_t count,
          std::int64_t word, const CallContext& caller) {
  const std::int64_t entries = std::min(count, kFillerEntries);
  if (entries == 0) return;
  const Bytes words = allocate_bytes(entries * sizeof word);
  std::fill_n(reinterpret_cast<std::int64_t*>(words.data.get()), entries, word);
  const Bytes bytes = words.slice(0, entries * traits_of(dtype).bytes);
  const auto filler =
      std::make_shared<Column>(dtype, cluster::Chunks{cluster::Chunk::at_home(bytes, caller)});
  for (; count > 0; count -= entries) slices.push_back({filler, 0, std::min(count, entries)});
}

}  // namespace

Stored spoiled(const Node& node, const cluster::Columns& sound, const Fault& fault,
               const cluster::Job& job) {
  const std::int64_t rest = node.size() - fault.position;
  Stored stored{.columns = {}, .first_fault = fault, .faults_run_on = true};
  for (const v1::Dtype dtype : node.dtypes()) {
    std::vector<Column::Slice> slices;
    if (!sound.empty()) slices.push_back({sound[stored.columns.size()], 0, fault.position});
    fill(slices, dtype, rest, 0, job.caller);
    stored.columns.push_back(Column::of_slices(dtype, slices));
  }
  std::vector<Column::Slice> entries;
  fill(entries, v1::DTYPE_INT64, fault.position, 0, job.caller);
  fill(entries, v1::DTYPE_INT64, rest, FaultEntry{fault.site, fault.kind}.word(), job.caller);
  stored.faults = Column::of_slices(v1::DTYPE_INT64, entries);
  return stored;
}

}  // namespace pararuby::graph
