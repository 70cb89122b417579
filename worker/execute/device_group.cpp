#include "worker/execute/device_group.h"

#include <algorithm>
#include <utility>

#include "worker/execute/device_estimates.h"
#include "worker/execute/first_use.h"
#include "worker/execute/reads.h"

namespace pararuby::execute {
namespace {

// A device that has no room for this many elements is full.
constexpr std::int64_t kShortestCut = 1024;
// How long a job waits for other tasks to make room on a GPU, if it could use the CPU instead.
constexpr auto kPatience = std::chrono::milliseconds(500);
constexpr auto kPause = std::chrono::microseconds(200);

bool is_the_devices_fault(const Error& error) {
  return error.kind() == ErrorKind::kDevice || error.kind() == ErrorKind::kOutOfMemory ||
         error.kind() == ErrorKind::kDataLost;
}

bool work_in_cuts(Job& job, const Assignment& member, IndexRange left,
                  const DeviceGroup::Work& work) {
  const bool has_no_choice = job.task().device() != v1::DEVICE_KIND_UNSPECIFIED;
  std::int64_t longest = left.size();
  Clock::duration waited{};
  int failures = 0;
  while (!left.empty()) {
    if (!job.wants(left.begin)) return false;
    IndexRange cut{left.begin, left.begin + std::min(longest, left.size())};
    cut.end = next_seam(job, cut);
    cut.end = member.device->next_cut(job, cut);
    if (!member.is_gpu()) job.bring_inputs_to_host(cut);
    try {
      if (!work(member, cut)) return false;
      left.begin = cut.end;
      // Room that other tasks had may have come free.
      if (waited.count() > 0 && longest < left.size() / 2) longest *= 2;
      failures = 0;
    } catch (const DeviceFull& error) {
      longest = std::max(cut.size() / 2 / kShortestCut, std::int64_t{1}) * kShortestCut;
      if (error.is_busy() && (has_no_choice || waited < kPatience)) {
        std::this_thread::sleep_for(kPause);
        waited += kPause;
      } else if (cut.size() <= kShortestCut && ++failures > 1) {
        throw;  // only the second time, since the others may have only just left
      }
    }
  }
  return true;
}

}  // namespace

// A client prints each text once, so it leaves out sizes.
std::string warning_of(const Error& error) {
  return error.kind() == ErrorKind::kOutOfMemory
             ? "a GPU ran out of memory, so the CPU took over its work"
             : std::string("a GPU failed, so the CPU took over its work: ") + error.what();
}

double DeviceGroup::now() const {
  return std::chrono::duration<double>(Clock::now() - arrival_).count();
}

DeviceGroup::Shift DeviceGroup::work_on(const Assignment& member, IndexRange indices,
                                        const Work& work) {
  Shift shift{.start_seconds = now()};
  FirstUse::take_seconds();
  forgiving(member, [&] { shift.finished = work_in_cuts(job_, member, indices, work); });
  shift.first_use_seconds = FirstUse::take_seconds();
  shift.seconds = now() - shift.start_seconds;
  return shift;
}

void DeviceGroup::add_span(const Assignment& member, std::int64_t elements, const Shift& shift,
                           double share) {
  if (has_failed(member)) elements = 0;
  const std::lock_guard lock(mutex_);
  v1::Span& span = *report_.add_spans();
  span.set_device(member.position);
  span.set_elements(elements);
  span.set_start_seconds(shift.start_seconds);
  span.set_seconds(shift.seconds);
  span.set_estimated_share(share);
}

void DeviceGroup::remember(const Team& team, std::size_t member, IndexRange indices,
                           double seconds) const {
  // Work that a fault cut short would pass for fast.
  if (team.executors.empty() || !job_.wants_all()) return;
  const bool moved = elements_to_move(team.executors[member], indices) > indices.size() / 2;
  team.members[member].speeds->remember(key_, indices.size(), seconds, moved);
}

// Sharing.

void DeviceGroup::share(const Team& team, IndexRange indices, const Work& work) {
  if (!job_.caller().is_timed) return void(work_in_cuts(job_, team.members.front(), indices, work));
  if (team.members.size() == 1) {
    const Shift shift = work_on(team.members.front(), indices, work);
    add_span(team.members.front(), indices.size(), shift, 0);
    if (shift.finished) remember(team, 0, indices, shift.working_seconds());
    return;
  }

  const auto splitter = split::Splitter::create(indices, team.executors, team.mode);
  std::mutex splitter_mutex;
  std::vector<IndexRange> first_pieces;
  std::vector<std::size_t> busy;
  for (std::size_t i = 0; i < team.members.size(); ++i) {
    if (!first_pieces.emplace_back(splitter->next(i, now())).empty()) busy.push_back(i);
  }
  in_parallel(busy, [&](std::size_t i) {
    const Assignment& member = team.members[i];
    for (IndexRange piece = first_pieces[i]; !piece.empty();) {
      const Shift shift = work_on(member, piece, work);
      const std::lock_guard lock(splitter_mutex);
      if (!job_.wants(indices.end)) splitter->stop_at(std::max(job_.horizon() + 1, indices.begin));
      splitter->leave_out(i, shift.first_use_seconds);
      // A failed piece may be partly done, so it is reported finished and not handed out again.
      const IndexRange done = std::exchange(piece, splitter->next(i, now()));
      add_span(member, done.size(), shift, splitter->share(i));
      if (has_failed(member)) return splitter->fail(i);
    }
  });

  if (!job_.wants_all()) return;
  for (const std::size_t i : busy) {
    if (!has_failed(team.members[i])) team.members[i].speeds->remember(key_, splitter->speed(i));
  }
}

void DeviceGroup::in_parallel(const std::vector<std::size_t>& members,
                              const std::function<void(std::size_t)>& drive) {
  job_.attempt([&] {
    if (!rounds_) rounds_.emplace();
    rounds_->run(members.size(), [&](std::size_t i) { job_.attempt([&] { drive(members[i]); }); });
  });
}

// Failures.

bool DeviceGroup::forgiving(const Assignment& member, FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    const bool was_asked_for = job_.task().device() != v1::DEVICE_KIND_UNSPECIFIED;
    if (was_asked_for || !member.is_gpu() || !is_the_devices_fault(error)) throw;
    const std::lock_guard lock(mutex_);
    failures_.push_back({member.device, error.kind() == ErrorKind::kOutOfMemory});
    if (report_.warnings().empty()) report_.add_warnings(warning_of(error));
    return false;
  }
}

bool DeviceGroup::has_failed(const Assignment& member) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(failures_, member.device, &Failure::device) > 0;
}

bool DeviceGroup::write_off_failures(const Assignments& members) {
  // One that had finished, or had only run out of memory, may have been ended since by another.
  for (const Assignment& member : members) {
    if (member.is_gpu()) forgiving(member, [&] { member.device->throw_if_retired(); });
  }
  bool any = false;
  for (Failure& failure : failures_) {
    if (std::exchange(failure.written_off, true)) continue;
    if (!failure.keeps_its_memory) job_.drop_outputs_on(*failure.device);
    any = true;
  }
  return any;
}

}  // namespace pararuby::execute
