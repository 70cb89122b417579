#include "worker/interface/host.h"

#include <algorithm>

#include "worker/cpu/cpu_device.h"
#include "worker/cuda/gpus.h"

namespace pararuby::host {

std::filesystem::path compiler_path() { return cpu::Settings::from_environment().find_compiler(); }

std::array<Vectors, 2> vectors() {
  const cpu::Settings settings = cpu::Settings::from_environment();
  const auto describe = [](const cpu::InstructionSet& set) {
    return Vectors{set.name, 64 * set.lanes};
  };
  return {describe(settings.instruction_set()),
          describe(*std::ranges::find_if(settings.choices, &cpu::InstructionSet::runs_here))};
}

std::filesystem::path cache_folder() { return cpu::Settings::from_environment().cache_folder(); }

bool has_gpu_driver() { return cuda::Gpus({}, {}).might_serve(); }

}  // namespace pararuby::host
