#include "worker/cpu/cpu_device.h"

#include <utility>

#include "ir/stage.h"
#include "support/system_limits.h"
#include "support/thread_team.h"
#include "worker/cpu/cpu_kernel.h"
#include "worker/cpu/sinks/sinks.h"
#include "worker/execute/sort_outputs.h"
#include "worker/linalg/host_kernel.h"

namespace pararuby::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(unsigned threads, std::shared_ptr<Builder> builder)
      : builder_(std::move(builder)), team_(threads) {
    description_.set_kind(v1::DEVICE_KIND_CPU);
    description_.set_name(processor_name());
    description_.set_memory(memory_limit());
    description_.set_threads(threads);
  }

  [[nodiscard]] const v1::DeviceDescription& description() const override { return description_; }

  [[nodiscard]] std::string explain(const v1::Stage& stage, bool as_ir) const override {
    if (has_matrices(stage)) return linalg::HostKernel::kSource;
    const InstructionSet& instruction_set = builder_->settings().instruction_set();
    return as_ir ? lower(stage, instruction_set.lanes).listing()
                 : generate_program(stage, instruction_set).source;
  }

  std::shared_ptr<const Kernel> load(const v1::Stage& stage, const CallContext& caller,
                                     v1::TaskResult& report) override {
    if (has_matrices(stage)) return std::make_shared<linalg::HostKernel>(team_, report);
    const Program program = generate_program(stage, builder_->settings().instruction_set());
    return create_kernel(stage, builder_->build(program.source, caller, report), program.layout,
                         team_);
  }

  void sort(execute::Job& job, IndexRange indices, unsigned threads) override {
    execute::sort_outputs(job, indices, team_, threads);
  }

 private:
  std::shared_ptr<Builder> builder_;
  ThreadTeam team_;
  v1::DeviceDescription description_;
};

}  // namespace

std::unique_ptr<Device> create_device(unsigned threads, std::shared_ptr<Builder> builder) {
  return std::make_unique<CpuDevice>(threads == 0 ? system_core_limit() : threads,
                                     std::move(builder));
}

}  // namespace pararuby::cpu
