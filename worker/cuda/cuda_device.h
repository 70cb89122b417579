#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "support/split/speed_memory.h"
#include "worker/cuda/compile/builder.h"
#include "worker/cuda/memory/card.h"
#include "worker/execute/device.h"
#include "worker/execute/kernel_cache.h"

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
  split::SpeedMemory& speeds() { return speeds_; }

  // Whether the job's tables leave room for even a short range.
  [[nodiscard]] bool has_room_for(const execute::Job& job) const;

  [[nodiscard]] const v1::DeviceDescription& description() const override { return description_; }
  [[nodiscard]] std::string explain(const v1::Stage& stage, bool as_ir) const override;
  [[nodiscard]] std::int64_t next_cut(const execute::Job& job, IndexRange indices) const override;
  void throw_if_retired() const override;
  void sort(execute::Job& job, IndexRange indices, unsigned threads) override;
  std::shared_ptr<const Kernel> load(const v1::Stage& stage, const CallContext& caller,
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
  split::SpeedMemory speeds_;
};

}  // namespace pararuby::cuda
