#pragma once

#include <optional>
#include <string>

#include "worker/cuda/driver/driver.h"

// Whether CUDA still works in this process. It ends for all GPUs at once, and for good.
namespace pararuby::cuda {

// From now on, a forked child has no GPU.
void note_first_use();
void retire_gpus(const std::string& reason);

// Nothing while they work.
std::optional<std::string> why_retired();

// The same, but nothing in a forked child whose GPUs had not failed.
std::optional<std::string> why_failed();

// Does work that calls the driver, and retires the GPUs if that ends in a sticky error.
template <class Work>
auto watching_health(const Work& work) {
  try {
    return work();
  } catch (const DriverError& error) {
    if (error.sticky()) retire_gpus(error.what());
    throw;
  }
}

}  // namespace pararuby::cuda
