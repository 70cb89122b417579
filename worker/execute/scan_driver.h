#pragma once

#include <optional>
#include <vector>

#include "support/split/laps.h"
#include "worker/execute/sink_driver.h"

namespace pararuby::execute {

// For a scan, whose every range needs the nodes of all before it. One device makes one pass from
// left to right. Several go in laps: see split::Laps.
class ScanDriver final : public SinkDriver {
 public:
  // `home` is a CPU, unless the task asked for GPUs.
  ScanDriver(DeviceGroup& group, const Assignment& home);

  void advance(const Team& team, IndexRange indices) override;
  void finish(const Assignments& last_team) override;

 private:
  using Scanning = std::function<bool(const Assignment&, IndexRange)>;

  Scanning scanning(NodeStack& nodes, bool with_outputs);
  bool append(const Assignment& member, NodeStack& nodes, const NodeStack& later);

  void pass_alone(const Team& team, IndexRange indices);
  void share_nodes(const Team& team, IndexRange indices);
  void share_outputs(const Team& team, IndexRange indices);
  void run_lap(const Team& team, split::Lap& lap, const split::Laps& plan);

  DeviceGroup& group_;
  Job& job_;
  const Assignment& home_;
  NodeStack nodes_;
  bool is_sound_ = true;  // `nodes_` cover all that has been advanced over
  // Where the last team began, and the nodes up to there.
  std::int64_t restart_;
  std::optional<NodeStack> restart_nodes_;
};

}  // namespace pararuby::execute
