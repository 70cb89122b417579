#include "worker/execute/dispatch.h"

#include <algorithm>
#include <utility>

#include "worker/execute/device_estimates.h"
#include "worker/execute/plain_driver.h"
#include "worker/execute/reads.h"
#include "worker/execute/scan_driver.h"

namespace pararuby::execute {
namespace {

using Mode = split::Splitter::Mode;

// Until the GPUs are ready, the CPU goes in slices of about this long, and looks up after each.
constexpr double kSliceSeconds = 0.02;
constexpr std::int64_t kFirstSlice = 4096;
constexpr double kFastestGrowth = 16;

constexpr std::size_t kLeastBytesToWaitFor = std::size_t{1} << 20;

// A fixed split of fewer elements than this falls on any element.
constexpr std::int64_t kLeastAlignedSplit = 100 * Kernel::kFinestGrain;

std::size_t count_gpus(const Assignments& devices) {
  return std::ranges::count_if(devices, &Assignment::is_gpu);
}

// Each GPU needs a host thread to feed it.
void leave_threads_for_gpus(Assignments& members) {
  Assignment& first = members.front();
  if (first.is_gpu()) return;
  const std::size_t all = first.device->description().threads();
  first.threads =
      std::clamp<std::size_t>(all - std::min(all, count_gpus(members)), 1, first.threads);
}

// With no GPU the last CPU device stands in for one, which is how splitting is measured on a host
// that has none.
void fix_shares(double share, const Assignments& devices, Executors& executors,
                IndexRange indices) {
  const std::size_t gpus = std::max<std::size_t>(count_gpus(devices), 1);
  const std::size_t cpus = devices.size() - gpus;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    executors[i].share =
        i < cpus ? (1 - share) / static_cast<double>(cpus) : share / static_cast<double>(gpus);
    executors[i].grain = indices.size() < kLeastAlignedSplit ? 1 : Kernel::kFinestGrain;
  }
}

class Dispatcher {
 public:
  Dispatcher(DeviceGroup& group, SinkDriver& sink_driver, const Assignments& devices)
      : group_(group),
        job_(group.job()),
        sink_driver_(sink_driver),
        devices_(devices),
        left_(job_.indices()) {}

  void run(StandbyGpus* standby) {
    Team team(devices_.front());
    if (job_.may_wait() && !left_.empty()) team = standby ? team_with(*standby) : team_of(devices_);
    const double start = standby != nullptr ? group_.now() : 0;
    if (!left_.empty() && job_.wants(left_.begin)) sink_driver_.advance(team, left_);
    sink_driver_.finish(team.members);
    if (standby != nullptr && count_gpus(team.members) == 0) {
      standby->note_time_without(group_.now() - start);
    }
  }

 private:
  [[nodiscard]] Executors estimates(const Assignments& devices) const {
    Executors executors;
    for (const Assignment& device : devices) {
      executors.push_back(estimate_for(device, job_, group_.key(), left_));
    }
    return executors;
  }

  [[nodiscard]] Team team_of(const Assignments& devices) const {
    if (devices.size() == 1) return Team(devices.front());
    return choose_team(job_.task(), devices, estimates(devices), left_);
  }

  // Bringing it home would take about as long as compiling, and leave later jobs on the CPU too.
  [[nodiscard]] bool is_much_only_on_gpus() const {
    return bytes_missing_on_host(job_, left_) >= kLeastBytesToWaitFor;
  }

  // Until the GPUs have been timed, nothing says that fetching their data could pay.
  [[nodiscard]] Team team_beside(const Assignments& gpus) const {
    if (!gpus.empty() && !gpus.front().speeds->recall(group_.key()).known() &&
        is_much_only_on_gpus()) {
      return choose_team(job_.task(), gpus, estimates(gpus), left_);
    }
    Assignments devices = devices_;
    devices.insert(devices.end(), gpus.begin(), gpus.end());
    return team_of(devices);
  }

  // The CPU makes a start while the GPUs get ready, or while it finds out whether they should.
  Team team_with(StandbyGpus& standby) {
    const bool speed_was_known = devices_.front().speeds->recall(group_.key()).known();
    for (std::int64_t slice = kFirstSlice; !left_.empty() && job_.wants(left_.begin);) {
      const StandbyGpus::State state = standby.state(job_);
      if (!state.start_seconds || is_much_only_on_gpus()) {
        return team_beside(state.start_seconds ? standby.wait_for(job_) : state.ready);
      }

      Team cpus = team_of(devices_);
      if (cpus.executors.empty()) cpus.executors = estimates(cpus.members);
      Executors executors = cpus.executors;
      executors.push_back(estimate_for_cold_gpu(*state.start_seconds, job_, left_));
      const bool is_wanted = split::worth_using(left_, executors).back() == cpus.members.size();
      if (is_wanted) standby.call_up();
      // A sort in slices would leave runs to merge, so its GPUs are for the next time.
      if ((speed_was_known && !is_wanted) || job_.task().sort()) return cpus;
      const double start = group_.now();
      slice = run_slice(cpus, slice);
      standby.note_time_without(group_.now() - start);
    }
    return Team(devices_.front());
  }

  // Returns the size of the next.
  std::int64_t run_slice(const Team& cpus, std::int64_t size) {
    size = std::min(size, left_.size());
    const double start = group_.now();
    sink_driver_.advance(cpus, {left_.begin, left_.begin + size});
    left_.begin += size;
    const double growth =
        kSliceSeconds / std::max(group_.now() - start, kSliceSeconds / kFastestGrowth);
    const auto next = static_cast<std::int64_t>(static_cast<double>(size) * growth);
    return std::max(next / kFirstSlice, std::int64_t{1}) * kFirstSlice;
  }

  DeviceGroup& group_;
  Job& job_;
  SinkDriver& sink_driver_;
  const Assignments& devices_;
  IndexRange left_;
};

}  // namespace

Team choose_team(const v1::Task& task, const Assignments& devices, Executors executors,
                 IndexRange indices) {
  Mode mode = Mode::kAdaptive;
  if (devices.size() > 1 && task.device() == v1::DEVICE_KIND_UNSPECIFIED) {
    if (task.split() == v1::SPLIT_SAMPLED) mode = Mode::kSampled;
    if (task.split() == v1::SPLIT_FIXED) mode = Mode::kFixed;
  }
  if (mode == Mode::kFixed) fix_shares(task.gpu_share(), devices, executors, indices);
  // Each piece of a sort is one more run to merge.
  Team team(split::choose_team(indices, std::move(executors), mode, !task.sort()), devices);
  leave_threads_for_gpus(team.members);
  return team;
}

void dispatch(Job& job, std::uint64_t stage_hash, const Assignments& devices, StandbyGpus* standby,
              Clock::time_point arrival, v1::TaskResult& report) {
  job.attempt([&] {
    DeviceGroup group(job, job.may_wait() ? speed_key(stage_hash, job.task()) : 0, arrival, report);
    if (job.stage().has_scan()) {
      ScanDriver sink_driver(group, devices.front());
      Dispatcher(group, sink_driver, devices).run(standby);
    } else {
      PlainDriver sink_driver(group, devices.front());
      Dispatcher(group, sink_driver, devices).run(standby);
    }
  });
}

}  // namespace pararuby::execute
