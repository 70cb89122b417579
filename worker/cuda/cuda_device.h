#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "worker/cuda/builder.h"
#include "worker/cuda/card.h"
#include "worker/device.h"
#include "worker/kernel_cache.h"

namespace pararuby::cuda {

// One GPU. It opens the card, which takes time and some of its memory, for its first kernel.
class CudaDevice final : public Device {
 public:
  // `budget` is as in EngineOptions::gpu_memory.
  CudaDevice(int ordinal, const DeviceProperties& properties, std::size_t budget,
             std::filesystem::path cache_folder);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] std::size_t budget() const { return budget_; }
  KernelCache& kernels() { return kernels_; }

  [[nodiscard]] const v1::DeviceDescription& description() const override { return description_; }
  [[nodiscard]] std::string source(const v1::Stage& stage) const override;
  std::shared_ptr<const Kernel> load(const v1::Stage& stage, const Caller& caller,
                                     v1::TaskResult& report) override;

 private:
  std::shared_ptr<Card> open();

  int ordinal_;
  std::size_t budget_;
  v1::DeviceDescription description_;
  Builder builder_;
  ForkSafeMutex mutex_;
  std::shared_ptr<Card> card_;
  KernelCache kernels_;
};

}  // namespace pararuby::cuda
