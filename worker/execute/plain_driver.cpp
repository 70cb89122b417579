#include "worker/execute/plain_driver.h"

#include <algorithm>

#include "ir/stage.h"
#include "worker/execute/device_estimates.h"
#include "worker/execute/reads.h"
#include "worker/sort/sort.h"

namespace pararuby::execute {
namespace {

// Runs are merged on the host, which is a poor return for less help than this.
constexpr double kLeastHelpWithSort = 0.25;
// What a device of unknown speed gets of a sort, beside one whose speed is known.
constexpr double kTrialShare = 0.125;

// Each piece of a sort is one more run to merge, so each member gets one, by its remembered speed.
Team divided_once(Team team, IndexRange indices) {
  team.mode = split::Splitter::Mode::kFixed;
  double total = 0;
  std::size_t fastest = 0;
  bool all_known = true;
  for (std::size_t i = 0; i < team.members.size(); ++i) {
    const double rate = team.executors[i].share = rate_of(team.executors[i], indices);
    total += rate;
    all_known = all_known && rate > 0;
    if (rate > team.executors[fastest].share) fastest = i;
  }
  if (all_known && team.executors[fastest].share > total * (1 - kLeastHelpWithSort)) {
    return {{team.members[fastest]}, {team.executors[fastest]}};
  }
  for (split::Splitter::Executor& executor : team.executors) {
    if (executor.share == 0) executor.share = total > 0 ? total * kTrialShare : 1;
  }
  return team;
}

}  // namespace

void PlainDriver::advance(const Team& team, IndexRange indices) {
  const DeviceGroup::Work work = [this](const Assignment& member, IndexRange cut) {
    return run(member, cut);
  };
  if (job_.task().sort() && team.members.size() > 1 && team.mode != split::Splitter::Mode::kFixed) {
    return group_.share(divided_once(team, indices), indices, work);
  }
  group_.share(team, indices, work);
}

bool PlainDriver::run(const Assignment& member, IndexRange cut) {
  member.kernel->run(job_, cut, member.threads);
  if (!member.is_gpu()) job_.mark_outputs_on_host(cut);
  if (job_.stage().has_count()) {
    const std::lock_guard lock(mutex_);
    counted_.add(cut);
  } else if (job_.task().sort() && job_.wants(job_.task().end())) {
    member.device->sort(job_, cut, member.is_gpu() ? home_.host_threads : member.threads);
    ++runs_;
  }
  return true;
}

void PlainDriver::finish(const Assignments& last_team) {
  make_good(last_team);
  if (runs_ > 1 && job_.wants(job_.task().end())) merge_runs(last_team);
  // These come last, since a GPU that fails may take the nodes beside its own with it.
  if (!job_.task().earlier_nodes().empty() && job_.wants(0)) {
    if (!home_.is_gpu()) job_.bring_inputs_to_host({});
    home_.kernel->merge_earlier_nodes(job_);
  }
}

void PlainDriver::make_good(const Assignments& team) {
  if (!group_.write_off_failures(team)) return;
  const std::vector<IndexRange> missing =
      job_.stage().has_count() ? counted_.gaps_in({job_.task().begin(), job_.task().end()})
                               : job_.missing();
  for (const IndexRange indices : missing) {
    if (!job_.wants(indices.begin)) return;
    advance({{home_}, {}}, indices);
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
  if (!job_.wants(job_.task().end())) return;

  std::vector<Bytes> columns;
  for (const auto& chunk : job_.output_chunks()) columns.push_back(chunk->read(job_.caller()));
  job_.replace_outputs(columns);  // which drops the runs on GPUs
  sort::merge_runs(outputs_of(job_.stage()), columns, home_.host_threads, job_.caller());
}

}  // namespace pararuby::execute
