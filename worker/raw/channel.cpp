#include "worker/raw/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>

namespace pararuby::raw {
namespace {

void require_success(bool succeeded) {
  if (succeeded) return;
  throw Error(ErrorKind::kDevice, "cannot make a channel to the helper process for CUDA kernels: " +
                                      std::generic_category().message(errno));
}

bool happens_within(int descriptor, short events, std::chrono::milliseconds patience) {
  pollfd watched{descriptor, events, 0};
  return poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) { require_success(number >= 0); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

ChannelParts ChannelParts::create() {
  // Sealed, so that the helper cannot shrink it under the worker's mapping.
  Descriptor memory(memfd_create("pararuby-raw", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  require_success(ftruncate(memory.number(), kWindowBytes) == 0 &&
                  fcntl(memory.number(), F_ADD_SEALS, F_SEAL_SHRINK) == 0);
  std::array<int, 2> sockets{};
  require_success(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()) == 0);
  return {Descriptor(sockets[0]), Descriptor(sockets[1]), std::move(memory)};
}

Channel::Channel(Descriptor socket, const Descriptor& memory)
    : socket_(std::move(socket)),
      window_(mmap(nullptr, kWindowBytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.number(), 0)) {
  require_success(window_ != MAP_FAILED);
}

Channel::~Channel() { munmap(window_, kWindowBytes); }

std::span<std::byte> Channel::window(std::uint64_t size) const {
  if (size > kWindowBytes) {
    throw Error(ErrorKind::kInternal,
                std::to_string(size) + " bytes do not fit the window to the helper process");
  }
  return {static_cast<std::byte*>(window_), size};
}

void Channel::send(const Note& note) const {
  while (::send(socket_.number(), &note, sizeof note, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

Note Channel::receive() const {
  Note note;
  ssize_t size = 0;
  do {
    size = recv(socket_.number(), &note, sizeof note, 0);
  } while (size < 0 && errno == EINTR);
  return size == sizeof note ? note : Note();
}

bool Channel::is_ready_within(std::chrono::milliseconds patience) const {
  return happens_within(socket_.number(), POLLIN, patience);
}

bool Channel::hangs_up_within(std::chrono::milliseconds patience) const {
  return happens_within(socket_.number(), POLLRDHUP, patience);
}

}  // namespace pararuby::raw
