#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "worker/cuda/builder.h"
#include "worker/cuda/card.h"
#include "worker/device.h"
#include "worker/kernel_cache.h"
#include "worker/schedule/speed_memory.h"

namespace pararuby::cuda {

// One GPU. It opens the card, which takes time and some of its memory, for its first kernel.
class CudaDevice final : public Device {
 public:
  // `budget` is as in EngineOptions::gpu_memory, and `peers` as in Card.
  CudaDevice(int ordinal, const DeviceProperties& properties, std::size_t budget, unsigned peers,
             std::filesystem::path cache_folder);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] std::size_t budget() const { return budget_; }
  KernelCache& kernels() { return kernels_; }
  schedule::SpeedMemory& speeds() { return speeds_; }

  // Whether the job's tables leave room for even a short stretch.
  [[nodiscard]] bool has_room_for(const schedule::Job& job) const;

  [[nodiscard]] const v1::DeviceDescription& description() const override { return description_; }
  [[nodiscard]] std::string source(const v1::Stage& stage) const override;
  [[nodiscard]] std::int64_t next_cut(const schedule::Job& job,
                                      schedule::Stretch stretch) const override;
  void throw_if_retired() const override;
  void sort(schedule::Job& job, schedule::Stretch stretch, unsigned threads) override;
  std::shared_ptr<const Kernel> load(const v1::Stage& stage, const Caller& caller,
                                     v1::TaskResult& report) override;

 private:
  std::shared_ptr<Card> open();

  int ordinal_;
  std::size_t budget_;
  unsigned peers_;
  v1::DeviceDescription description_;
  Builder builder_;
  ForkSafeMutex mutex_;
  std::shared_ptr<Card> card_;
  KernelCache kernels_;
  schedule::SpeedMemory speeds_;
};

}  // namespace pararuby::cuda
