#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ext/pararuby/cluster/context/job.h"
#include "support/fork_safe_mutex.h"
#include "worker/interface/worker.h"

namespace pararuby::cluster {

// What a profile reports.
struct Record {
  struct Device {
    std::string worker;  // its address
    v1::DeviceKind kind = v1::DEVICE_KIND_UNSPECIFIED;
    std::int64_t elements = 0;
    double seconds = 0;
    double share = 0;         // of the elements of all devices
    double idle_seconds = 0;  // in which another device was computing, and this one was not
  };

  struct Event {
    enum class Kind { kKernel, kCompilation, kTransfer };

    Kind kind = Kind::kKernel;
    std::string worker;
    std::size_t device = 0;  // a kernel's position among its worker's devices
    double start = 0;        // seconds since the recording began
    double seconds = 0;
    std::int64_t amount = 0;  // elements, compilations or bytes
    // A kernel's device's part of the rate of all, as estimated at its end; 0 if it was alone.
    double estimated_share = 0;
  };

  std::int64_t kernels = 0;
  std::int64_t compilations = 0;
  std::int64_t bytes_moved = 0;
  std::int64_t refinements = 0;
  std::int64_t fallbacks = 0;
  std::vector<Device> devices;
  std::vector<Event> events;
};

class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  // Comes before a worker's tasks are added, so that a failure to describe it loses no work.
  void introduce(Worker& worker, v1::DeviceKind wanted, const CallContext& caller);

  void add_kernel();
  // The share is the worker's own within the cluster, as then estimated, or 0 if it was alone.
  void add_task(const Worker& worker, const v1::TaskResult& result, Clock::time_point start,
                double estimated_share = 0);
  void add_transfer(const Worker& worker, std::size_t bytes, Clock::time_point start);

  [[nodiscard]] Record record() const;

 private:
  // The time in which any device was computing. Periods come pass by pass, in any order within one.
  struct BusyTime {
    std::vector<std::pair<double, double>> periods;  // not yet counted
    double seconds = 0;
    double until = 0;

    void count_periods();
  };

  std::vector<Record::Device>& devices_of(const std::string& address);
  void add_event(Record::Event event);

  Clock::time_point start_ = Clock::now();
  mutable ForkSafeMutex mutex_;
  Record record_;                       // but for its devices
  std::vector<std::string> addresses_;  // in the order of their introduction
  std::map<std::string, std::vector<Record::Device>> devices_;  // by address
  BusyTime busy_;
};

inline void note_transfer(const Worker& worker, std::size_t bytes,
                          Recorder::Clock::time_point start, const Job& job) {
  for (const auto& recorder : job.context.recorders) recorder->add_transfer(worker, bytes, start);
}

// Does something with a worker's chunks, and records what that copies from this process's GPUs.
template <class Work>
auto recording_gpu_copies(const Worker& worker, const Job& job, const Work& work) {
  std::atomic<std::uint64_t> bytes = 0;
  CallContext caller = job.caller;
  caller.bytes_moved = &bytes;
  const auto start = Recorder::Clock::now();
  auto result = work(caller);
  if (bytes > 0) note_transfer(worker, bytes, start, job);
  return result;
}

}  // namespace pararuby::cluster
