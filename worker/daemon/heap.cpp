#include <malloc.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "worker/daemon/process.h"

namespace pararuby::daemon {

std::jthread tend_heap() {
  // gRPC allocates a buffer for each read. Left alone, malloc gives their pages back to the system
  // and faults them in again, which doubles what an upload costs.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // Each arena may then keep that much, and gRPC's threads would in time fill eight for every core.
  mallopt(M_ARENA_MAX, 4);

  return std::jthread([](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!stop.stop_requested()) {
      pause.wait_for(lock, stop, std::chrono::seconds(5), [] { return false; });
      malloc_trim(0);
    }
  });
}

}  // namespace pararuby::daemon
