#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "worker/interface/worker.h"

namespace pararuby {

struct EngineOptions {
  // One CPU device per entry, with that many threads; 0 means every core the process may use.
  std::vector<unsigned> cpu_threads{0};
  // The ordinals of the GPUs to use. With no list, all that there are.
  std::optional<std::vector<unsigned>> gpus = std::nullopt;
  // The most that arrays may take on each; 0 for nine tenths of its memory.
  std::size_t gpu_memory = 0;
};

// A host's devices and compiled kernels, which all its clients share. It starts no thread and
// compiles nothing until a task needs it.
class Engine {
 public:
  static std::shared_ptr<Engine> create(const EngineOptions& options);

  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // Starts CUDA. Throws kDevice, with the reason, if there is no GPU to use.
  virtual void require_gpus() {}

  // A Worker for one client. It sees only its own chunks, and keeps the engine alive.
  virtual std::shared_ptr<Worker> open_worker() = 0;
};

// Call these around a fork, in that order; the second in both processes. The child then computes on
// all cores if no task was running and the threads that ran tasks have ended, and otherwise on one.
void prepare_engines_for_fork();
void resume_engines_after_fork(bool in_child);

}  // namespace pararuby
