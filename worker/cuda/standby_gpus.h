#pragma once

#include <memory>

#include "worker/cuda/gpus.h"
#include "worker/execute/dispatch.h"

namespace pararuby::cuda {

// An engine's GPUs, as offered to one task that names no device. Its stage has been verified.
class StandbyGpus final : public execute::StandbyGpus {
 public:
  // `first_position` is the first GPU's in the engine.
  StandbyGpus(std::shared_ptr<Gpus> gpus, unsigned first_position, const SealedStage& stage,
              v1::TaskResult& report)
      : gpus_(std::move(gpus)), first_position_(first_position), stage_(stage), report_(report) {}

  State state(const execute::Job& job) override;
  void call_up() override;
  execute::Assignments wait_for(const execute::Job& job) override;
  void note_time_without(double seconds) override { gpus_->add_missed_seconds(seconds); }

 private:
  void take_report(Gpus::WarmUp& warm_up);

  std::shared_ptr<Gpus> gpus_;
  unsigned first_position_;
  const SealedStage& stage_;
  v1::TaskResult& report_;
};

}  // namespace pararuby::cuda
