#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "worker/interface/worker.h"

namespace pararuby::cluster {

class WorkerSet;
class Feedback;
class Policy;
class Recorder;
class TimeLimit;

// Asks for Ruby's garbage to be collected, and for the job to be started again.
class WantsCollection : public std::exception {};

// Where work runs and how: the settings in force.
struct Context {
  std::shared_ptr<WorkerSet> worker_set;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  std::uint32_t threads = 0;
  std::uint64_t gpu_memory = 0;
  std::shared_ptr<Policy> policy{};  // in place of the worker set's
  std::vector<std::shared_ptr<Recorder>> recorders{};
  v1::Split split = v1::SPLIT_ADAPTIVE;
  double gpu_share = 0;
  bool progress = true;
  Feedback* feedback = nullptr;  // of the job that is running
  bool may_collect = false;      // whether it may throw WantsCollection
};

// One request from Ruby, as everything that works on it sees it.
struct Job {
  const Context& context;
  const CallContext& caller;
  TimeLimit* time_limit = nullptr;
};

}  // namespace pararuby::cluster
