#include "worker/cuda/gpus.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <string>

#include "support/process.h"
#include "worker/cuda/driver/health.h"

namespace pararuby::cuda {
namespace {

[[noreturn]] void throw_no_gpu(const std::string& reason) {
  throw Error(ErrorKind::kDevice, "there is no GPU to run on: " + reason);
}

// Looking at a few files costs microseconds, where starting CUDA would cost a second.
bool host_has_driver() {
  if (!chosen_module().empty()) return true;
  constexpr std::array kSigns{"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvgpu"};
  return std::ranges::any_of(kSigns, [](const char* path) { return access(path, F_OK) == 0; });
}

}  // namespace

Gpus::Gpus(EngineOptions options, std::filesystem::path cache_folder)
    : options_(std::move(options)),
      cache_folder_(std::move(cache_folder)),
      has_driver_(host_has_driver()),
      refused_(options_.gpus && options_.gpus->empty()) {}

Gpus::List Gpus::start(const CallContext& caller) {
  if (const auto reason = why_retired()) throw_no_gpu(*reason);
  if (started_) return devices_;
  if (options_.gpus && options_.gpus->empty()) throw_no_gpu("the worker was told to use none");

  caller.before_waiting();
  std::vector<std::unique_ptr<CudaDevice>> devices;
  try {
    devices = watching_health([&] { return look(); });
  } catch (const DriverError& error) {
    throw_no_gpu(error.what());
  }
  const std::lock_guard lock(mutex_);
  if (!started_) {
    devices_ = std::move(devices);
    environment_ = copy_environment();
  }
  started_ = true;
  return devices_;
}

bool Gpus::try_to_start(const CallContext& caller) {
  if (!could_start()) return false;
  try {
    start(caller);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDevice) throw;
    refused_ = true;
    return false;
  }
}

bool Gpus::could_start() const { return (started_ || !refused_) && !why_retired(); }

std::optional<std::string> Gpus::announce_failure() {
  std::optional<std::string> reason = why_failed();
  return reason && started_ && !announced_.exchange(true) ? reason : std::nullopt;
}

std::shared_ptr<Gpus::WarmUp> Gpus::add_warm_up(std::size_t stage) {
  const std::lock_guard lock(mutex_);
  if (warm_ups_.size() >= KernelCache::kMostKernels) {
    std::erase_if(warm_ups_, [](const auto& entry) { return entry.second->ended.load(); });
  }
  std::shared_ptr<WarmUp>& warm_up = warm_ups_[stage];
  return warm_up ? nullptr : warm_up = std::make_shared<WarmUp>();
}

std::shared_ptr<Gpus::WarmUp> Gpus::find_warm_up(std::size_t stage) {
  const std::lock_guard lock(mutex_);
  const auto found = warm_ups_.find(stage);
  return found == warm_ups_.end() ? nullptr : found->second;
}

void Gpus::forget_warm_up(std::size_t stage) {
  const std::lock_guard lock(mutex_);
  warm_ups_.erase(stage);
}

Gpus::List Gpus::found() const { return started_ && !why_retired() ? devices_ : List(); }

std::vector<std::unique_ptr<CudaDevice>> Gpus::look() const {
  const std::vector<DeviceProperties>& cards = driver().devices();
  note_first_use();
  std::vector<unsigned> all(cards.size());
  std::iota(all.begin(), all.end(), 0);

  std::vector<std::unique_ptr<CudaDevice>> devices;
  const std::vector<unsigned> ordinals = options_.gpus.value_or(all);
  for (const unsigned ordinal : ordinals) {
    if (ordinal >= cards.size()) {
      throw_no_gpu("GPU " + std::to_string(ordinal) + " was asked for, but this host has " +
                   std::to_string(cards.size()) + ", counted from 0");
    }
    devices.push_back(std::make_unique<CudaDevice>(static_cast<int>(ordinal), cards[ordinal],
                                                   options_.gpu_memory, ordinals.size(),
                                                   cache_folder_));
  }
  return devices;
}

}  // namespace pararuby::cuda
