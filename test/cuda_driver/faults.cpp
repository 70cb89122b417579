#include "test/cuda_driver/faults.h"

#include <fstream>

#include "test/cuda_driver/simulator.h"

namespace simulator {

void inject_failure(const std::filesystem::path& file, std::string_view call) {
  if (file.empty() || !std::filesystem::exists(file)) return;
  std::fstream line(file);
  std::string kind;
  std::string wanted_call;
  long count = 0;
  if (!(line >> kind >> wanted_call >> count)) return;
  if (wanted_call != "any" && wanted_call != call) return;
  std::string repeat;
  line >> repeat;

  if (count > 1) {
    // The space covers the last digit of a longer count.
    line.clear();
    line.seekp(0) << kind << ' ' << wanted_call << ' ' << count - 1 << ' ' << repeat << ' ';
    return;
  }
  if (repeat != "always") std::filesystem::remove(file);
  throw cuda::DriverError(
      kind == "out_of_memory" ? pararuby::ErrorKind::kOutOfMemory : pararuby::ErrorKind::kDevice,
      "injected " + kind + " in " + std::string(call), kind == "sticky");
}

}  // namespace simulator
