#include "worker/execute/sort_outputs.h"

#include <vector>

#include "worker/sort/sort.h"

namespace pararuby::execute {

void sort_outputs(const Job& job, IndexRange indices, const ThreadTeam& team, unsigned threads) {
  const Dtypes& dtypes = outputs_of(job.stage());
  std::vector<std::byte*> columns(dtypes.size());
  for (int i = 0; i < dtypes.size(); ++i) {
    columns[i] =
        job.output_chunks()[i]->host_memory().data.get() + job.output_range(i, indices).begin;
  }
  sort::sort_columns(dtypes, columns, indices.size(), {team, threads, job.caller()});
}

}  // namespace pararuby::execute
