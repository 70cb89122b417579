#pragma once

#include <memory>

#include "worker/cuda/builder.h"
#include "worker/cuda/card.h"
#include "worker/cuda/layout.h"
#include "worker/device.h"

namespace pararuby::cuda {

// A program once it is loaded on a device.
struct Executable {
  const Device* device = nullptr;
  std::shared_ptr<Card> card;
  std::shared_ptr<const Library> library;
  Layout layout;
};

}  // namespace pararuby::cuda
