#include "worker/interface/sealed_stage.h"

#include <atomic>

namespace pararuby {

std::uint64_t SealedStage::next_serial() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

}  // namespace pararuby
