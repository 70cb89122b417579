#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "worker/execute/job.h"
#include "worker/interface/engine.h"

namespace pararuby {

// A device has no room for a range, of which it has left no trace. A shorter one may fit.
class DeviceFull : public Error {
 public:
  DeviceFull(const std::string& message, bool is_busy)
      : Error(ErrorKind::kOutOfMemory, message), is_busy_(is_busy) {}

  // Whether other tasks are at work on it, and so may yet make room.
  [[nodiscard]] bool is_busy() const { return is_busy_; }

 private:
  bool is_busy_;
};

// A verified stage made ready for one device. Any number of threads may use it at once.
class Kernel {
 public:
  static constexpr std::int64_t kFinestGrain = 64;  // whole groups, and whole cache lines of output

  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  // A guess at how long one thread takes for this many elements. A thread that may not wait relies
  // on it, so it is infinite if the device cannot stop soon after the guess proves wrong.
  [[nodiscard]] virtual double seconds_for(std::int64_t /*elements*/) const { return HUGE_VAL; }

  // When devices share a task, its pieces are multiples of this many elements.
  [[nodiscard]] virtual std::int64_t grain() const { return kFinestGrain; }

  // Computes a range of the job, and returns when its outputs, nodes and faults are in the job.
  // It skips what the job no longer wants. `threads` is the most host threads to use.
  virtual void run(execute::Job& job, IndexRange indices, unsigned threads) const = 0;

  // Gives the job its task's earlier nodes.
  virtual void merge_earlier_nodes(execute::Job& job) const = 0;

  // A scan has these in place of the two above. The scheduler holds the nodes, so that it can hand
  // out ranges in any order. Both return false after a fault, which is in the job, or if the job
  // no longer wants the work.
  //
  // Adds the range's elements to `nodes`, which is empty or ends where the range begins. With
  // outputs it must cover all from 0.
  virtual bool scan(execute::Job& job, IndexRange indices, execute::NodeStack& nodes,
                    bool with_outputs, unsigned threads) const = 0;
  // NodeStack::append with the stage's `combine`.
  virtual bool append_nodes(execute::Job& job, execute::NodeStack& nodes,
                            const execute::NodeStack& later) const = 0;
};

// Something in this host that runs kernels. It outlives them.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual const v1::DeviceDescription& description() const = 0;
  // The source that it generates for a stage, or else the IR after each of its passes.
  [[nodiscard]] virtual std::string explain(const v1::Stage& stage, bool as_ir) const = 0;

  // Where to end a range that begins as this one does, so that the device has room for it and
  // finds each column in one piece.
  [[nodiscard]] virtual std::int64_t next_cut(const execute::Job& /*job*/,
                                              IndexRange indices) const {
    return indices.end;
  }

  // Throws kDevice, with the reason, once it has failed for good.
  virtual void throw_if_retired() const {}

  // Adds any run of a compiler to the report's counts.
  virtual std::shared_ptr<const Kernel> load(const v1::Stage& stage, const CallContext& caller,
                                             v1::TaskResult& report) = 0;

  // For Task.sort: sees that the outputs of a range, which this device has just run, are sorted.
  virtual void sort(execute::Job& job, IndexRange indices, unsigned threads) = 0;
};

// An engine over exactly these CPU devices, of which there is at least one.
std::shared_ptr<Engine> create_engine(std::vector<std::unique_ptr<Device>> devices);

}  // namespace pararuby
