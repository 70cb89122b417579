#include "worker/cpu/cpu_kernel.h"

#include <utility>

#include "ir/stage.h"
#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/sinks/sinks.h"

namespace pararuby::cpu {
namespace {

using execute::Job;
using execute::NodeStack;

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const v1::Stage& stage, std::shared_ptr<const Library> library,
            const GroupLayout& layout, const ThreadTeam& team)
      : library_(std::move(library)), executable_{.layout = layout, .team = team} {
    executable_.run = library_->function<kernels::RunFunction>("run");
    if (has_tree(stage))
      executable_.combine = library_->function<kernels::SingleFunction>("combine");
    if (!stage.has_scan()) return;
    executable_.sweep_down = library_->function<kernels::RunFunction>("sweep_down");
    executable_.finish = library_->function<kernels::SingleFunction>("finish");
  }

  [[nodiscard]] double seconds_for(std::int64_t elements) const override {
    return executable_.seconds_for(elements);
  }

  void run(Job& job, IndexRange indices, unsigned threads) const override {
    const Work work(executable_, job, indices, threads);
    const LoopTimer timer(work);
    if (job.stage().has_store()) run_store(work);
    if (job.stage().has_reduce()) run_reduce(work);
    if (job.stage().has_select()) run_select(work);
    if (job.stage().has_count()) run_count(work);
    if (job.stage().has_fold()) run_fold(work);
  }

  void merge_earlier_nodes(Job& job) const override {
    cpu::merge_earlier_nodes(Work(executable_, job, {}, 1));
  }

  bool scan(Job& job, IndexRange indices, NodeStack& nodes, bool with_outputs,
            unsigned threads) const override {
    const Work work(executable_, job, indices, threads);
    const LoopTimer timer(work);
    return run_scan(work, nodes, with_outputs);
  }

  bool append_nodes(Job& job, NodeStack& nodes, const NodeStack& later) const override {
    const Work work(executable_, job, {}, 1);
    const GroupRunner runner(work);
    return nodes.append(later, runner.combiner());
  }

 private:
  std::shared_ptr<const Library> library_;
  Executable executable_;
};

}  // namespace

std::shared_ptr<const Kernel> create_kernel(const v1::Stage& stage,
                                            std::shared_ptr<const Library> library,
                                            const GroupLayout& layout, const ThreadTeam& team) {
  return std::make_shared<CpuKernel>(stage, std::move(library), layout, team);
}

}  // namespace pararuby::cpu
