#pragma once

#include <atomic>
#include <mutex>

#include "worker/execute/sink_driver.h"

namespace pararuby::execute {

// For every sink but a scan: no range needs anything of another.
class PlainDriver final : public SinkDriver {
 public:
  // `home` is a CPU, unless the task asked for GPUs.
  PlainDriver(DeviceGroup& group, const Assignment& home)
      : group_(group), job_(group.job()), home_(home) {}

  void advance(const Team& team, IndexRange indices) override;
  void finish(const Assignments& last_team) override;

 private:
  bool run(const Assignment& member, IndexRange cut);
  void make_good(const Assignments& team);
  void merge_runs(const Assignments& team);

  DeviceGroup& group_;
  Job& job_;
  const Assignment& home_;
  std::mutex mutex_;
  IndexSet counted_;           // of a count
  std::atomic<int> runs_ = 0;  // of a sort
};

}  // namespace pararuby::execute
