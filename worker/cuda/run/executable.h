#pragma once

#include <memory>

#include "worker/cuda/compile/builder.h"
#include "worker/cuda/emit/tile_layout.h"
#include "worker/cuda/memory/card.h"
#include "worker/execute/device.h"

namespace pararuby::cuda {

// A program once it is loaded on a device.
struct Executable {
  const Device* device = nullptr;
  std::shared_ptr<Card> card;
  std::shared_ptr<const Library> library;
  TileLayout layout;
};

}  // namespace pararuby::cuda
