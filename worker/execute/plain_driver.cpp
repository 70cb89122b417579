#include "worker/execute/plain_driver.h"

#include "ir/stage.h"
#include "worker/execute/reads.h"
#include "worker/sort/sort.h"

namespace pararuby::execute {

void PlainDriver::advance(const Team& team, IndexRange indices) {
  group_.share(team, indices,
               [this](const Assignment& member, IndexRange cut) { return run(member, cut); });
}

bool PlainDriver::run(const Assignment& member, IndexRange cut) {
  member.kernel->run(job_, cut, member.threads);
  if (!member.is_gpu()) job_.mark_outputs_on_host(cut);
  if (job_.stage().has_count()) {
    const std::lock_guard lock(mutex_);
    counted_.add(cut);
  } else if (job_.task().sort() && job_.wants_all()) {
    member.device->sort(job_, cut, member.is_gpu() ? home_.host_threads : member.threads);
    ++runs_;
  }
  return true;
}

void PlainDriver::finish(const Assignments& last_team) {
  make_good(last_team);
  if (runs_ > 1 && job_.wants_all()) merge_runs(last_team);
  // These come last, since a GPU that fails may take the nodes beside its own with it.
  if (!job_.task().earlier_nodes().empty() && job_.wants(0)) {
    if (!home_.is_gpu()) job_.bring_inputs_to_host({});
    home_.kernel->merge_earlier_nodes(job_);
  }
}

void PlainDriver::make_good(const Assignments& team) {
  if (!group_.write_off_failures(team)) return;
  const std::vector<IndexRange> missing =
      job_.stage().has_count() ? counted_.gaps_in(job_.indices()) : job_.missing();
  for (const IndexRange indices : missing) {
    if (!job_.wants(indices.begin)) return;
    advance(Team(home_), indices);
  }
}

void PlainDriver::merge_runs(const Assignments& team) {
  const auto bring_home = [&] {
    for (const auto& chunk : job_.output_chunks()) chunk->read(job_.caller());
  };
  // There is no telling which GPU a failed download came from, so each takes the blame in turn.
  for (const Assignment& member : team) {
    if (member.is_gpu() && !group_.forgiving(member, bring_home)) make_good(team);
  }
  if (!job_.wants_all()) return;

  std::vector<Bytes> columns;
  for (const auto& chunk : job_.output_chunks()) columns.push_back(chunk->read(job_.caller()));
  job_.replace_outputs(columns);  // which drops the runs on GPUs
  sort::merge_runs(outputs_of(job_.stage()), columns, home_.host_threads, job_.caller());
}

}  // namespace pararuby::execute
