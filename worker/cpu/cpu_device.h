#pragma once

#include <memory>

#include "worker/cpu/compile/builder.h"
#include "worker/execute/device.h"

namespace pararuby::cpu {

// A device of that many threads; 0 means every core that the process may use.
std::unique_ptr<Device> create_device(unsigned threads, std::shared_ptr<Builder> builder);

}  // namespace pararuby::cpu
