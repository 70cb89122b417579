#include "worker/cuda/driver/health.h"

#include <unistd.h>

#include <atomic>
#include <memory>

#include "worker/cuda/driver/driver.h"

namespace pararuby::cuda {
namespace {

std::atomic<pid_t> first_user = 0;
// Never freed, since threads may still read it while the process exits.
std::atomic<const std::string*> failure = nullptr;

}  // namespace

void note_first_use() {
  pid_t none = 0;
  first_user.compare_exchange_strong(none, getpid());
}

void retire_gpus(const std::string& reason) {
  auto kept = std::make_unique<const std::string>(reason);
  const std::string* none = nullptr;
  if (failure.compare_exchange_strong(none, kept.get())) static_cast<void>(kept.release());
}

std::optional<std::string> why_failed() {
  const std::string* const reason = failure;
  if (reason == nullptr) return std::nullopt;
  return "the GPUs failed, and CUDA cannot start again in this process (" + *reason + ")";
}

std::optional<std::string> why_retired() {
  if (failure != nullptr) return why_failed();
  if (first_user != 0 && first_user != getpid()) {
    return kForkedReason;
  }
  return std::nullopt;
}

}  // namespace pararuby::cuda
