#include "worker/linalg/step_splitter.h"

#include <thread>

#include "worker/execute/device_estimates.h"
#include "worker/execute/first_use.h"

namespace pararuby::linalg {

using execute::Assignment;
using execute::Assignments;
using execute::Executors;

std::int64_t StepSplitter::panel_width(std::int64_t order) const {
  // From about here, a CPU takes longer than CUDA does to start.
  constexpr std::int64_t kWorthStartingCuda = 8192;
  bool expects_gpus = devices_.updaters.back().is_gpu();
  if (devices_.standby != nullptr) {
    const execute::StandbyGpus::State state = devices_.standby->state(job_);
    expects_gpus = state.start_seconds ? order >= kWorthStartingCuda : !state.ready.empty();
  }
  return expects_gpus ? wide_panel(order) : narrow_panel(order);
}

void StepSplitter::take(const Step& step) {
  const Product& product = step.trailing.product;
  if (product.columns == 0) return step.look_ahead(host_);

  // An element is an entry of the trailing matrix, so rates hold from one step to the next.
  const std::uint64_t key =
      execute::with_sizes(stage_hash_ + job_.task().threads(), product.depth, product.dtype);
  execute::DeviceGroup group(job_, key, arrival_, report_);
  const execute::Team team = team_for(product, key);
  if (team.members.size() == 1 && team.members.front().device == devices_.host.device) {
    group.share(team, {0, product.rows * product.columns}, [&](const Assignment&, IndexRange) {
      take_step(host_, step);
      return true;
    });
  } else {
    share(group, team, step);
  }
  job_.throw_if_cancelled();
  if (!group.write_off_failures(team.members)) return;
  devices_ = {devices_.host, {devices_.host}};
  throw SpoiledFactors();
}

execute::Executors StepSplitter::estimates(const Assignments& devices, const Product& product,
                                           std::uint64_t key) const {
  execute::Executors executors;
  for (const Assignment& device : devices) {
    v1::Task::Matrices sizes;
    sizes.set_rows(product.rows);
    sizes.set_columns(product.columns);
    sizes.set_depth(product.depth);
    executors.push_back(execute::estimate_for_update(device, sizes, product.entry_bytes(), key));
    if (device.device == devices_.host.device) executors.back().start_seconds = look_ahead_seconds_;
  }
  return executors;
}

execute::Team StepSplitter::team_for(const Product& product, std::uint64_t key) {
  const IndexRange entries{0, product.rows * product.columns};
  Assignments devices = devices_.updaters;
  if (!job_.may_wait()) return execute::Team(devices_.host);
  if (devices_.standby != nullptr) {
    const execute::StandbyGpus::State state = devices_.standby->state(job_);
    devices.insert(devices.end(), state.ready.begin(), state.ready.end());
    if (state.start_seconds) {
      execute::Executors executors = estimates(devices, product, key);
      executors.push_back({.start_seconds = *state.start_seconds});
      // The steps to come shrink as a pyramid does.
      const IndexRange all{0, entries.end * (product.rows / product.depth / 3 + 1)};
      if (split::worth_using(all, executors).back() == devices.size()) {
        devices_.standby->call_up();
      }
    }
  }
  return execute::choose_team(job_.task(), devices, estimates(devices, product, key), entries);
}

// The host looks ahead with all its threads, and only then joins in.
void StepSplitter::share(execute::DeviceGroup& group, const execute::Team& team, const Step& step) {
  const Product& product = step.trailing.product;
  std::jthread ahead([&] {
    const double start = group.now();
    job_.attempt([&] { step.look_ahead(host_); });
    look_ahead_seconds_ = group.now() - start;
  });
  group.share(team, {0, product.rows * product.columns},
              [&](const Assignment& member, IndexRange cut) {
                if (member.device == devices_.host.device && ahead.joinable()) {
                  const execute::FirstUse untimed;
                  ahead.join();
                }
                // A row goes with its last entry.
                const IndexRange rows{cut.begin / product.columns, cut.end / product.columns};
                if (rows.empty()) return true;
                static_cast<const MatrixKernel&>(*member.kernel)
                    .update(part_of(step.trailing, rows, {0, product.columns}, {0, product.depth}),
                            job_, member.threads);
                return true;
              });
}

}  // namespace pararuby::linalg
