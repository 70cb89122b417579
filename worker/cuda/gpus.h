#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "worker/cuda/cuda_device.h"

namespace pararuby::cuda {

// An engine's GPUs. CUDA is left alone until they are asked for. Any thread may call it.
class Gpus {
 public:
  using List = std::span<const std::unique_ptr<CudaDevice>>;

  // The loading of one stage in the background.
  struct WarmUp {
    std::atomic<bool> ended = false;  // only then are the next two read
    bool succeeded = false;
    v1::TaskResult report;
    std::atomic<bool> reported = false;
  };

  Gpus(EngineOptions options, std::filesystem::path cache_folder);

  // At least one. Throws kDevice, with the reason, if there is none to use.
  List start(const CallContext& caller);
  // For when the CPU can do without them. It does not try again once it has failed.
  bool try_to_start(const CallContext& caller);
  // False if `try_to_start` is sure to fail.
  [[nodiscard]] bool could_start() const;
  // The same, and also false if the host shows no sign of a GPU. Neither touches CUDA.
  [[nodiscard]] bool might_serve() const { return (started_ || has_driver_) && could_start(); }
  // Why they have failed for good, for the first who asks after that.
  std::optional<std::string> announce_failure();

  // Counts the time that the CPU has spent on work that a GPU might have done.
  void add_missed_seconds(double seconds) { missed_seconds_ += seconds; }
  [[nodiscard]] double missed_seconds() const { return missed_seconds_; }

  // By the stage's hash. `add_warm_up` gives null if there is one already.
  std::shared_ptr<WarmUp> add_warm_up(std::size_t stage);
  std::shared_ptr<WarmUp> find_warm_up(std::size_t stage);
  void forget_warm_up(std::size_t stage);

  // None before they are started, or once they are retired.
  [[nodiscard]] List found() const;

  // As it was when they were started, so that a process given it numbers them the same way.
  [[nodiscard]] const std::vector<std::string>& environment() const { return environment_; }

 private:
  [[nodiscard]] std::vector<std::unique_ptr<CudaDevice>> look() const;

  EngineOptions options_;
  std::filesystem::path cache_folder_;
  ForkSafeMutex mutex_;
  std::atomic<bool> started_ = false;
  bool has_driver_;
  std::atomic<bool> refused_;
  std::atomic<bool> announced_ = false;
  std::atomic<double> missed_seconds_ = 0;
  std::vector<std::unique_ptr<CudaDevice>> devices_;
  std::unordered_map<std::size_t, std::shared_ptr<WarmUp>> warm_ups_;
  std::vector<std::string> environment_;
};

}  // namespace pararuby::cuda
