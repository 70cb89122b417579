#include "worker/schedule/dispatch.h"

#include <algorithm>
#include <utility>

#include "worker/schedule/plain_course.h"
#include "worker/schedule/prospects.h"
#include "worker/schedule/reads.h"
#include "worker/schedule/scan_course.h"

namespace pararuby::schedule {
namespace {

using Mode = Splitter::Mode;

// Until the GPUs are ready, the CPU goes in slices of about this long, and looks up after each.
constexpr double kSliceSeconds = 0.02;
constexpr std::int64_t kFirstSlice = 4096;
constexpr double kFastestGrowth = 16;

constexpr std::size_t kLeastBytesToWaitFor = std::size_t{1} << 20;

// A fixed split of fewer elements than this falls on any element.
constexpr std::int64_t kLeastAlignedSplit = 100 * Kernel::kFinestGrain;

std::size_t count_gpus(const Assignments& devices) {
  return std::count_if(devices.begin(), devices.end(), [](const auto& it) { return it.is_gpu(); });
}

// Each GPU needs a host thread to feed it.
void leave_threads_for_gpus(Assignments& members) {
  Assignment& first = members.front();
  if (first.is_gpu()) return;
  const std::size_t all = first.device->description().threads();
  first.threads =
      std::clamp<std::size_t>(all - std::min(all, count_gpus(members)), 1, first.threads);
}

// Returns those that get any. With no GPU the last CPU device stands in for one, which is how
// splitting is measured on a host that has none.
std::vector<std::size_t> fix_shares(double share, const Assignments& devices, Executors& executors,
                                    Stretch stretch) {
  const std::size_t gpus = std::max<std::size_t>(count_gpus(devices), 1);
  const std::size_t cpus = devices.size() - gpus;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    executors[i].share =
        i < cpus ? (1 - share) / static_cast<double>(cpus) : share / static_cast<double>(gpus);
    executors[i].grain = stretch.size() < kLeastAlignedSplit ? 1 : Kernel::kFinestGrain;
    if (executors[i].share > 0) chosen.push_back(i);
  }
  return chosen;
}

class Dispatcher {
 public:
  Dispatcher(Crew& crew, Course& course, const Assignments& devices)
      : crew_(crew),
        job_(crew.job()),
        course_(course),
        devices_(devices),
        left_{job_.task().begin(), job_.task().end()} {}

  void run(Reserves* reserves) {
    Team team{{devices_.front()}, {}};
    if (job_.may_wait() && !left_.empty())
      team = reserves ? team_with(*reserves) : team_of(devices_);
    const double start = crew_.now();
    if (!left_.empty() && job_.wants(left_.begin)) course_.advance(team, left_);
    course_.finish(team.members);
    if (reserves != nullptr && count_gpus(team.members) == 0) {
      reserves->note_time_without(crew_.now() - start);
    }
  }

 private:
  [[nodiscard]] Executors prospects(const Assignments& devices) const {
    Executors executors;
    for (const Assignment& device : devices) {
      executors.push_back(prospects_of(device, job_, crew_.key(), left_));
    }
    return executors;
  }

  [[nodiscard]] Team team_of(const Assignments& devices) const {
    if (devices.size() == 1) return {devices, {}};
    return choose_team(job_.task(), devices, prospects(devices), left_);
  }

  // Bringing it home would take about as long as compiling, and leave later jobs on the CPU too.
  [[nodiscard]] bool is_much_only_on_gpus() const {
    return bytes_missing_on_host(job_, left_) >= kLeastBytesToWaitFor;
  }

  // The CPU makes a start while the GPUs get ready, or while it finds out whether they should.
  Team team_with(Reserves& reserves) {
    const bool speed_was_known = devices_.front().speeds->recall(crew_.key()).known();
    for (std::int64_t slice = kFirstSlice; !left_.empty() && job_.wants(left_.begin);) {
      const Reserves::State state = reserves.state(job_);
      if (!state.start_seconds || is_much_only_on_gpus()) {
        Assignments devices = devices_;
        const Assignments gpus = state.start_seconds ? reserves.wait_for(job_) : state.ready;
        devices.insert(devices.end(), gpus.begin(), gpus.end());
        return team_of(devices);
      }

      Team cpus = team_of(devices_);
      if (cpus.executors.empty()) cpus.executors = prospects(cpus.members);
      Executors executors = cpus.executors;
      executors.push_back(prospects_of_cold_gpu(*state.start_seconds, job_, left_));
      const bool is_wanted = worth_using(left_, executors).back() == cpus.members.size();
      if (is_wanted) reserves.call_up();
      // A sort in slices would leave runs to merge, so its GPUs are for the next time.
      if ((speed_was_known && !is_wanted) || job_.task().sort()) return cpus;
      const double start = crew_.now();
      slice = run_slice(cpus, slice);
      reserves.note_time_without(crew_.now() - start);
    }
    return {{devices_.front()}, {}};
  }

  // Returns the size of the next.
  std::int64_t run_slice(const Team& cpus, std::int64_t size) {
    size = std::min(size, left_.size());
    const double start = crew_.now();
    course_.advance(cpus, {left_.begin, left_.begin + size});
    left_.begin += size;
    const double growth =
        kSliceSeconds / std::max(crew_.now() - start, kSliceSeconds / kFastestGrowth);
    const auto next = static_cast<std::int64_t>(static_cast<double>(size) * growth);
    return std::max(next / kFirstSlice, std::int64_t{1}) * kFirstSlice;
  }

  Crew& crew_;
  Job& job_;
  Course& course_;
  const Assignments& devices_;
  Stretch left_;
};

}  // namespace

Team choose_team(const v1::Task& task, const Assignments& devices, Executors executors,
                 Stretch stretch) {
  if (devices.size() == 1) return {devices, std::move(executors)};
  const v1::Split split =
      task.device() == v1::DEVICE_KIND_UNSPECIFIED ? task.split() : v1::SPLIT_ADAPTIVE;
  const std::vector<std::size_t> chosen =
      split == v1::SPLIT_FIXED ? fix_shares(task.gpu_share(), devices, executors, stretch)
                               : worth_using(stretch, executors);

  Team team{{}, {}, Mode::kAdaptive};
  if (split != v1::SPLIT_ADAPTIVE)
    team.mode = split == v1::SPLIT_FIXED ? Mode::kFixed : Mode::kSampled;
  for (const std::size_t i : chosen) {
    team.members.push_back(devices[i]);
    team.executors.push_back(std::move(executors[i]));
  }
  leave_threads_for_gpus(team.members);
  return team;
}

void dispatch(Job& job, std::uint64_t stage_hash, const Assignments& devices, Reserves* reserves,
              Clock::time_point arrival, v1::TaskResult& report) {
  job.attempt([&] {
    Crew crew(job, speed_key(stage_hash, job.task()), arrival, report);
    if (job.stage().has_scan()) {
      ScanCourse course(crew, devices.front());
      Dispatcher(crew, course, devices).run(reserves);
    } else {
      PlainCourse course(crew, devices.front());
      Dispatcher(crew, course, devices).run(reserves);
    }
  });
}

}  // namespace pararuby::schedule
