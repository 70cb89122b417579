// Commits the fault that its argument names. `rake sanitize` fails unless the sanitizer reports it.

#include <atomic>
#include <chrono>
#include <climits>
#include <string>
#include <thread>

#include "support/memory/bytes.h"
#include "support/thread_team.h"

namespace {

int read_past_a_chunk() {
  const pararuby::Bytes bytes = pararuby::allocate_bytes(std::size_t{3} << 20);
  return static_cast<int>(bytes.data.get()[bytes.size]);
}

// Between the pool's threads, whose hand-over the sanitizer has to be told of.
int race() {
  int unguarded = 0;
  std::atomic<int> arrived = 0;
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  pararuby::ThreadTeam(2).run(2, [&] {
    ++unguarded;
    arrived.fetch_add(1, std::memory_order_relaxed);
    while (arrived.load(std::memory_order_relaxed) < 2 &&
           std::chrono::steady_clock::now() < give_up) {
      std::this_thread::yield();
    }
  });
  return unguarded;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string fault = count == 2 ? arguments[1] : "";
  if (fault == "chunk") return read_past_a_chunk();
  if (fault == "race") return race();
  return fault == "overflow" ? INT_MAX - 1 + count : 2;
}
