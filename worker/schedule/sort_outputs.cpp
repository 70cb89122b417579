#include "worker/schedule/sort_outputs.h"

#include <vector>

#include "worker/sort/sort.h"

namespace pararuby::schedule {

void sort_outputs(const Job& job, Stretch stretch, const ThreadTeam& team, unsigned threads) {
  const Dtypes& dtypes = outputs_of(job.stage());
  std::vector<std::byte*> columns(dtypes.size());
  for (int i = 0; i < dtypes.size(); ++i) {
    columns[i] =
        job.output_chunks()[i]->host_memory().data.get() + job.output_range(i, stretch).begin;
  }
  sort::sort_columns(dtypes, columns, stretch.size(), {team, threads, job.caller()});
}

}  // namespace pararuby::schedule
