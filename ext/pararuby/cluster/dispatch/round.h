#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "ext/pararuby/cluster/context/recorder.h"
#include "ext/pararuby/cluster/dispatch/counts.h"
#include "ext/pararuby/cluster/dispatch/memory_pressure.h"
#include "ext/pararuby/cluster/dispatch/partitioner.h"
#include "ext/pararuby/cluster/dispatch/task_results.h"

namespace pararuby::cluster {

// One pass under way.
struct Undertaking {
  struct Report {
    std::shared_ptr<Worker> worker;
    v1::TaskResult result;
    Recorder::Clock::time_point start;
    double share = 0;
  };

  const Pass& pass;
  const Job& job;
  TaskResults& task_results;
  bool will_fetch = false;
  std::vector<Report> reports{};  // only if there is a recorder
  Counts counts{};
  MemoryPressure memory_pressure{};
};

// Some workers doing their shares of a pass, all at once. When one is lost or lacks data, the
// others finish the tasks that they have begun, and what is left stays in the TaskResults for
// another round. So does what a worker has no memory for, but then the others carry on.
class Round {
 public:
  enum class Aim : std::uint8_t {
    kAll,
    kNodes,    // of a scan, with no outputs
    kMerging,  // no elements, but the nodes up to the end of each share
  };

  Round(Undertaking& undertaking, Partitioner shares, Aim aim = Aim::kAll);

  // False if a worker ran out of memory.
  bool run();

  [[nodiscard]] const Members& members() const { return shares_.members(); }
  // For Aim::kNodes: the tasks that ended without a fault, in no order.
  [[nodiscard]] const Deals& finished() const { return finished_; }

 private:
  struct Seat {
    std::stop_source stop{std::nostopstate};
    IndexRange piece;      // what it has yet to begin of its present one
    std::int64_t at = -1;  // where its present task begins
  };

  void serve_beside_others(std::size_t member);
  void serve(std::size_t member, const Job& job);
  void do_share(std::size_t member, const Job& job);
  // False if the member is to stop.
  bool take_up(std::size_t member, const CallContext& caller);
  v1::TaskResult submit(std::size_t member, const v1::Task& task, const Job& job);
  void enter(std::size_t member, const v1::Task& task, v1::TaskResult result, const Job& job);
  void stop_from(std::int64_t index);

  Undertaking& undertaking_;
  const Pass& pass_;
  TaskResults& task_results_;
  Aim aim_;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Partitioner shares_;
  std::vector<Seat> seats_;
  Deals finished_;
  bool has_shortage_ = false;
  bool is_ending_ = false;  // a member has left
  std::exception_ptr setback_;
  std::exception_ptr failure_;
};

}  // namespace pararuby::cluster
