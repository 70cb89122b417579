#include "worker/cuda/standby_gpus.h"

#include <algorithm>
#include <string>
#include <utility>

#include "support/background.h"

namespace pararuby::cuda {
namespace {

// Guesses. They set how much work the CPU must have in sight before it is worth paying them.
constexpr double kStartSeconds = 1.0;
constexpr double kCompileSeconds = 0.1;

// Starts CUDA and loads the stage on each GPU. Returns false if they cannot run it.
bool load_on_all(Gpus& gpus, const SealedStage& stage, const CallContext& caller,
                 v1::TaskResult& report) {
  if (!gpus.try_to_start(caller)) return false;
  try {
    for (const auto& gpu : gpus.found()) kernel_for(*gpu, gpu->kernels(), stage, caller, report);
    return true;
  } catch (const DriverError& error) {
    report.add_warnings(execute::warning_of(error));
  } catch (const Error& error) {
    // A stage that is too large for a GPU's thread is nothing to warn of.
    if (error.kind() != ErrorKind::kDevice) throw;
  }
  return false;
}

}  // namespace

StandbyGpus::State StandbyGpus::state(const execute::Job& job) {
  const std::shared_ptr<Gpus::WarmUp> warm_up = gpus_->find_warm_up(stage_.hash());
  const bool has_ended = warm_up && warm_up->ended;
  if (has_ended) take_report(*warm_up);
  if (!gpus_->might_serve()) return {};
  if (gpus_->found().empty()) {
    // All kernels gain from the start, so all their time counts toward it.
    const double unearned = std::max(kStartSeconds - gpus_->missed_seconds(), 0.0);
    return has_ended ? State{} : State{{}, unearned + kCompileSeconds};
  }

  State state;
  unsigned position = first_position_;
  for (const auto& gpu : gpus_->found()) {
    const unsigned own = position++;
    if (!gpu->has_room_for(job)) continue;
    std::shared_ptr<const Kernel> kernel = gpu->kernels().find(stage_);
    if (!kernel) return has_ended ? State{} : State{{}, kCompileSeconds};
    state.ready.push_back({gpu.get(), own, 1, std::move(kernel), &gpu->speeds()});
  }
  return state;
}

void StandbyGpus::call_up() {
  const std::shared_ptr<Gpus::WarmUp> warm_up = gpus_->add_warm_up(stage_.hash());
  if (!warm_up) return;
  const auto load = [gpus = gpus_, stage = stage_, warm_up] {
    try {
      warm_up->succeeded = load_on_all(*gpus, stage, {}, warm_up->report);
    } catch (const std::exception& error) {
      warm_up->report.add_warnings(std::string("a kernel stays on the CPU: ") + error.what());
    }
    warm_up->ended = true;
  };
  if (!run_in_background(load)) warm_up->ended = true;
}

execute::Assignments StandbyGpus::wait_for(const execute::Job& job) {
  job.caller().before_waiting();
  if (!gpus_->try_to_start(job.caller())) return {};
  const auto has_room = [&](const auto& gpu) { return gpu->has_room_for(job); };
  if (std::ranges::none_of(gpus_->found(), has_room)) return {};
  if (!load_on_all(*gpus_, stage_, job.caller(), report_)) return {};
  return state(job).ready;
}

// The first task to see it end gets its compilations and warnings. Only a failure is remembered,
// since a kernel that was loaded may later leave the cache.
void StandbyGpus::take_report(Gpus::WarmUp& warm_up) {
  if (warm_up.reported.exchange(true)) return;
  report_.set_compilations(report_.compilations() + warm_up.report.compilations());
  report_.set_compile_seconds(report_.compile_seconds() + warm_up.report.compile_seconds());
  report_.mutable_warnings()->MergeFrom(warm_up.report.warnings());
  if (warm_up.succeeded) gpus_->forget_warm_up(stage_.hash());
}

}  // namespace pararuby::cuda
