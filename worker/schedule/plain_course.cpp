#include "worker/schedule/plain_course.h"

#include <algorithm>

#include "proto/stage.h"
#include "worker/schedule/prospects.h"
#include "worker/schedule/reads.h"
#include "worker/sort/sort.h"

namespace pararuby::schedule {
namespace {

// Runs are merged on the host, which is a poor return for less help than this.
constexpr double kLeastHelpWithSort = 0.25;
// What a device of unknown speed gets of a sort, beside one whose speed is known.
constexpr double kTrialShare = 0.125;

// Each piece of a sort is one more run to merge, so each member gets one, by its remembered speed.
Team divided_once(Team team, Stretch stretch) {
  team.mode = Splitter::Mode::kFixed;
  double total = 0;
  std::size_t fastest = 0;
  bool all_known = true;
  for (std::size_t i = 0; i < team.members.size(); ++i) {
    const double rate = team.executors[i].share = rate_of(team.executors[i], stretch);
    total += rate;
    all_known = all_known && rate > 0;
    if (rate > team.executors[fastest].share) fastest = i;
  }
  if (all_known && team.executors[fastest].share > total * (1 - kLeastHelpWithSort)) {
    return {{team.members[fastest]}, {team.executors[fastest]}};
  }
  for (Splitter::Executor& executor : team.executors) {
    if (executor.share == 0) executor.share = total > 0 ? total * kTrialShare : 1;
  }
  return team;
}

}  // namespace

void PlainCourse::advance(const Team& team, Stretch stretch) {
  const Crew::Work work = [this](const Assignment& member, Stretch cut) {
    return run(member, cut);
  };
  if (job_.task().sort() && team.members.size() > 1 && team.mode != Splitter::Mode::kFixed) {
    return crew_.share(divided_once(team, stretch), stretch, work);
  }
  crew_.share(team, stretch, work);
}

bool PlainCourse::run(const Assignment& member, Stretch cut) {
  member.kernel->run(job_, cut, member.threads);
  if (!member.is_gpu()) job_.mark_outputs_on_host(cut);
  if (job_.stage().has_count()) {
    const std::lock_guard lock(mutex_);
    counted_.add(range_of(cut));
  } else if (job_.task().sort() && job_.wants(job_.task().end())) {
    member.device->sort(job_, cut, member.is_gpu() ? home_.host_threads : member.threads);
    ++runs_;
  }
  return true;
}

void PlainCourse::finish(const Assignments& last_team) {
  make_good(last_team);
  if (runs_ > 1 && job_.wants(job_.task().end())) merge_runs(last_team);
  // These come last, since a GPU that fails may take the nodes beside its own with it.
  if (!job_.task().earlier_nodes().empty() && job_.wants(0)) {
    if (!home_.is_gpu()) job_.bring_inputs_to_host({});
    home_.kernel->merge_earlier_nodes(job_);
  }
}

void PlainCourse::make_good(const Assignments& team) {
  if (!crew_.write_off_failures(team)) return;
  std::vector<Stretch> missing;
  if (job_.stage().has_count()) {
    const Stretch whole{job_.task().begin(), job_.task().end()};
    for (const store::Range gap : counted_.gaps_in(range_of(whole))) {
      missing.push_back(stretch_of(gap));
    }
  } else {
    missing = job_.missing();
  }
  for (const Stretch stretch : missing) {
    if (!job_.wants(stretch.begin)) return;
    advance({{home_}, {}}, stretch);
  }
}

void PlainCourse::merge_runs(const Assignments& team) {
  const auto bring_home = [&] {
    for (const auto& chunk : job_.output_chunks()) chunk->read(job_.caller());
  };
  // There is no telling which GPU a failed download came from, so each takes the blame in turn.
  for (const Assignment& member : team) {
    if (member.is_gpu() && !crew_.forgiving(member, bring_home)) make_good(team);
  }
  if (!job_.wants(job_.task().end())) return;

  std::vector<Bytes> columns;
  for (const auto& chunk : job_.output_chunks()) columns.push_back(chunk->read(job_.caller()));
  job_.replace_outputs(columns);  // which drops the runs on GPUs
  sort::merge_runs(outputs_of(job_.stage()), columns, home_.host_threads, job_.caller());
}

}  // namespace pararuby::schedule
