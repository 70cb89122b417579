#include <unistd.h>

#include <cerrno>
#include <optional>
#include <thread>

#include "worker/daemon/process.h"

namespace pararuby::daemon {
namespace {

constexpr std::size_t kLongestHandover = std::size_t{1} << 16;

std::optional<char> read_byte() {
  char byte = 0;
  ssize_t count = 0;
  do {
    count = read(STDIN_FILENO, &byte, 1);
  } while (count < 0 && errno == EINTR);
  return count == 1 ? std::optional(byte) : std::nullopt;
}

}  // namespace

std::string read_handover() {
  std::string text;
  while (text.size() < kLongestHandover) {
    const char byte = read_byte().value_or(0);
    if (byte == 0) break;
    text += byte;
  }
  return text;
}

// Nobody is left who wants the arrays, so there is nothing to drain.
void exit_when_released() {
  std::thread([] {
    read_byte();
    _exit(0);
  }).detach();
}

}  // namespace pararuby::daemon
