#include "worker/cuda/gpus.h"

#include <mutex>
#include <numeric>
#include <string>

#include "worker/cpu/settings.h"
#include "worker/cuda/health.h"

namespace pararuby::cuda {
namespace {

[[noreturn]] void throw_no_gpu(const std::string& reason) {
  throw Error(ErrorKind::kDevice, "there is no GPU to run on: " + reason);
}

}  // namespace

Gpus::List Gpus::start(const Caller& caller) {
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
    environment_ = cpu::Settings::from_environment().environment;
  }
  started_ = true;
  return devices_;
}

Gpus::List Gpus::found() const { return started_ && !why_retired() ? devices_ : List(); }

std::vector<std::unique_ptr<CudaDevice>> Gpus::look() const {
  const std::vector<DeviceProperties>& cards = driver().devices();
  note_first_use();
  std::vector<unsigned> all(cards.size());
  std::iota(all.begin(), all.end(), 0);

  std::vector<std::unique_ptr<CudaDevice>> devices;
  for (const unsigned ordinal : options_.gpus.value_or(all)) {
    if (ordinal >= cards.size()) {
      throw_no_gpu("GPU " + std::to_string(ordinal) + " was asked for, but this host has " +
                   std::to_string(cards.size()) + ", counted from 0");
    }
    devices.push_back(std::make_unique<CudaDevice>(static_cast<int>(ordinal), cards[ordinal],
                                                   options_.gpu_memory, cache_folder_));
  }
  return devices;
}

}  // namespace pararuby::cuda
