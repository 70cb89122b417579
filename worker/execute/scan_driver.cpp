#include "worker/execute/scan_driver.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace pararuby::execute {
namespace {

using split::Lap;
using split::Leg;

// The members that have any of these legs.
std::vector<std::size_t> runners_of(std::span<const Leg> legs) {
  std::vector<std::size_t> members;
  for (const Leg& leg : legs) {
    if (std::count(members.begin(), members.end(), leg.member) == 0) members.push_back(leg.member);
  }
  return members;
}

}  // namespace

ScanDriver::ScanDriver(DeviceGroup& group, const Assignment& home)
    : group_(group),
      job_(group.job()),
      home_(home),
      nodes_(job_.new_node_stack()),
      restart_(job_.task().begin()) {
  if (job_.task().earlier_nodes().empty()) return;
  const int columns = job_.stage().element().results_size();
  is_sound_ = append(home, nodes_, NodeStack::unmerged(columns, job_.task().earlier_nodes()));
}

void ScanDriver::advance(const Team& team, IndexRange indices) {
  if (!is_sound_) return;
  if (team.members.back().is_gpu()) {
    restart_ = indices.begin;
    restart_nodes_ = nodes_;
  }
  if (team.members.size() == 1) return pass_alone(team, indices);
  if (job_.task().only_nodes()) return share_nodes(team, indices);
  share_outputs(team, indices);
}

// After a failure the CPU goes over all that the team did, which spares keeping every leg's nodes.
void ScanDriver::finish(const Assignments& last_team) {
  if (restart_nodes_ && group_.write_off_failures(last_team)) {
    for (const Assignment& member : last_team) job_.drop_outputs_on(*member.device);
    nodes_ = std::move(*restart_nodes_);
    pass_alone(Team(home_), {restart_, job_.task().end()});
  }
  // The job has no other nodes to combine these with.
  if (is_sound_) job_.add_nodes(std::move(nodes_), nullptr);
}

ScanDriver::Scanning ScanDriver::scanning(NodeStack& nodes, bool with_outputs) {
  return [this, &nodes, with_outputs](const Assignment& member, IndexRange cut) {
    if (!member.is_gpu()) {
      const bool sound = member.kernel->scan(job_, cut, nodes, with_outputs, member.threads);
      if (with_outputs) job_.mark_outputs_on_host(cut);
      return sound;
    }
    NodeStack further = nodes;  // the cut is tried again if the GPU is full
    if (!member.kernel->scan(job_, cut, further, with_outputs, member.threads)) return false;
    nodes = std::move(further);
    return true;
  };
}

bool ScanDriver::append(const Assignment& member, NodeStack& nodes, const NodeStack& later) {
  bool sound = false;
  group_.forgiving(member, [&] {
    if (!member.is_gpu()) job_.bring_inputs_to_host({});
    sound = member.kernel->append_nodes(job_, nodes, later);
  });
  return sound;
}

void ScanDriver::pass_alone(const Team& team, IndexRange indices) {
  const Assignment& member = team.members.front();
  const DeviceGroup::Shift shift =
      group_.work_on(member, indices, scanning(nodes_, !job_.task().only_nodes()));
  group_.add_span(member, indices.size(), shift, 0);
  is_sound_ = shift.finished;
  if (is_sound_) group_.remember(team, 0, indices, shift.working_seconds());
}

void ScanDriver::share_nodes(const Team& team, IndexRange indices) {
  std::mutex mutex;
  std::map<std::int64_t, NodeStack> found;
  group_.share(team, indices, [&](const Assignment& member, IndexRange cut) {
    NodeStack nodes = job_.new_node_stack();
    if (!member.kernel->scan(job_, cut, nodes, false, member.threads)) return false;
    const std::lock_guard lock(mutex);
    found.emplace(cut.begin, std::move(nodes));
    return true;
  });

  for (const auto& [begin, nodes] : found) {
    if (begin != indices.begin) break;
    is_sound_ = append(home_, nodes_, nodes);
    if (!is_sound_) return;
    indices.begin = nodes.covered().end;
  }
  // A cut that faulted by itself may do so earlier with the nodes before it.
  if (!indices.empty()) pass_alone(Team(home_), indices);
}

void ScanDriver::share_outputs(const Team& team, IndexRange indices) {
  split::Laps plan(team, indices);
  for (Lap lap = plan.next(); is_sound_ && !lap.empty(); lap = plan.next()) {
    run_lap(team, lap, plan);
    if (!is_sound_) return;
    plan.learn(lap);
    for (const Leg& leg : lap) {
      // Whichever round moved its inputs is the more like a single pass.
      group_.remember(team, leg.member, leg.indices,
                      std::max(leg.node_seconds, leg.output_seconds));
    }
  }
}

void ScanDriver::run_lap(const Team& team, Lap& lap, const split::Laps& plan) {
  std::vector<NodeStack> nodes(lap.size(), job_.new_node_stack());
  std::vector<char> sound(lap.size());
  const auto run_legs = [&](std::size_t begin, std::size_t end, std::size_t with_outputs_below) {
    group_.in_parallel(
        runners_of(std::span(lap).subspan(begin, end - begin)), [&](std::size_t own) {
          const Assignment& member = team.members[own];
          for (std::size_t i = begin; i < end && !group_.has_failed(member); ++i) {
            Leg& leg = lap[i];
            if (leg.member != own) continue;
            const bool with_outputs = i < with_outputs_below;
            const DeviceGroup::Shift shift =
                group_.work_on(member, leg.indices, scanning(nodes[i], with_outputs));
            group_.add_span(member, with_outputs ? leg.indices.size() : 0, shift, plan.share(own));
            (with_outputs ? leg.output_seconds : leg.node_seconds) = shift.working_seconds();
            sound[i] = shift.finished ? 1 : 0;
          }
        });
  };

  nodes.front() = std::move(nodes_);
  run_legs(0, std::max<std::size_t>(lap.size() - 1, 1), 1);

  // Each leg's own nodes give way to all those before it. One that faulted still makes its outputs,
  // since those may fault further left.
  nodes_ = nodes.front();
  std::size_t ready = 1;
  for (bool known = sound.front() != 0; known && ready < lap.size(); ++ready) {
    const NodeStack own = std::exchange(nodes[ready], nodes_);
    known = std::exchange(sound[ready], 0) != 0 && append(home_, nodes_, own);
  }
  run_legs(1, ready, ready);

  is_sound_ = ready == lap.size() && std::count(sound.begin(), sound.end(), 0) == 0;
  nodes_ = std::move(nodes.back());
}

}  // namespace pararuby::execute
