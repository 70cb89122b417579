#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "worker/cuda/cuda_device.h"

namespace pararuby::cuda {

// An engine's GPUs. CUDA is left alone until they are asked for. Any thread may call it.
class Gpus {
 public:
  using List = std::span<const std::unique_ptr<CudaDevice>>;

  Gpus(EngineOptions options, std::filesystem::path cache_folder)
      : options_(std::move(options)), cache_folder_(std::move(cache_folder)) {}

  // At least one. Throws kDevice, with the reason, if there is none to use.
  List start(const Caller& caller);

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
  std::vector<std::unique_ptr<CudaDevice>> devices_;
  std::vector<std::string> environment_;
};

}  // namespace pararuby::cuda
