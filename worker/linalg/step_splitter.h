#pragma once

#include <cstdint>
#include <exception>

#include "worker/execute/dispatch.h"
#include "worker/linalg/lu.h"

namespace pararuby::linalg {

// The devices of a Solve.
struct SolveDevices {
  execute::Assignment host;                 // a CPU, for all but the trailing updates
  execute::Assignments updaters;            // for those
  execute::StandbyGpus* standby = nullptr;  // more of them, if that pays
};

// A GPU that nobody asked for has failed, and left the matrix half updated.
class SpoiledFactors : public std::exception {};

// Shares the trailing update of each step of a factorisation among devices, as any product is.
class StepSplitter {
 public:
  StepSplitter(execute::Job& job, const Host& host, SolveDevices devices, std::uint64_t stage_hash,
               execute::Clock::time_point arrival, v1::TaskResult& report)
      : job_(job),
        host_(host),
        devices_(std::move(devices)),
        stage_hash_(stage_hash),
        arrival_(arrival),
        report_(report) {}

  [[nodiscard]] std::int64_t panel_width(std::int64_t order) const;
  // After it throws SpoiledFactors, it uses the host alone.
  void take(const Step& step);

 private:
  [[nodiscard]] execute::Executors estimates(const execute::Assignments& devices,
                                             const Product& product, std::uint64_t key) const;
  execute::Team team_for(const Product& product, std::uint64_t key);
  void share(execute::DeviceGroup& group, const execute::Team& team, const Step& step);

  execute::Job& job_;
  const Host& host_;
  SolveDevices devices_;
  std::uint64_t stage_hash_;
  execute::Clock::time_point arrival_;
  v1::TaskResult& report_;
  double look_ahead_seconds_ = 0;  // of the last step that was shared
};

}  // namespace pararuby::linalg
