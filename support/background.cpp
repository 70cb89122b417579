#include "support/background.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

namespace pararuby {
namespace {

std::atomic<int> running = 0;
std::atomic<pid_t> owner = 0;  // a forked child has the count but not the threads

}  // namespace

bool run_in_background(std::function<void()> work) {
  if (const pid_t last = owner.exchange(getpid()); last != 0 && last != getpid()) running = 0;
  ++running;
  try {
    std::thread([work = std::move(work)]() mutable {
      std::exchange(work, nullptr)();
      --running;
    }).detach();
    return true;
  } catch (const std::system_error&) {
    --running;
    return false;
  }
}

void wait_for_background() {
  while (running > 0 && owner == getpid())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace pararuby
