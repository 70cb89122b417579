// How a worker and its helper process talk: notes over a socket, and data through a window of
// memory that they share. They take turns, and the window is the one's whose turn it is.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "support/error.h"

namespace pararuby::raw {

inline constexpr std::size_t kWindowBytes = std::size_t{8} << 20;

struct Note {
  enum class Kind : std::uint32_t {
    kHungUp,  // never sent: the other end has gone
    // The worker's.
    kTask,  // `size` bytes of a RawTask
    kGoOn,
    // The helper's. The worker answers the first four with kGoOn.
    kBegun,
    kNeed,    // asks for a part of the array that is argument `index`
    kMake,    // starts the next output, of `size` bytes
    kGive,    // a part of output `index`
    kDone,    // `size` bytes of a RawResult, without its chunks
    kFailed,  // `size` bytes of a message; `index` is an ErrorKind
  };

  Kind kind = Kind::kHungUp;
  std::uint32_t index = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

class Descriptor {
 public:
  // Takes what a system call returned, and throws kDevice if that is a failure.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

// What the two ends of a new channel are made from. None of it survives an exec.
struct ChannelParts {
  static ChannelParts create();

  Descriptor worker_socket;
  Descriptor helper_socket;
  Descriptor memory;
};

class Channel {
 public:
  Channel(Descriptor socket, const Descriptor& memory);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // Its first `size` bytes. Throws kInternal if it has fewer.
  [[nodiscard]] std::span<std::byte> window(std::uint64_t size) const;

  // If the other end has gone, the next `receive` says so.
  void send(const Note& note) const;
  [[nodiscard]] Note receive() const;

  [[nodiscard]] bool is_ready_within(std::chrono::milliseconds patience) const;
  // Unlike the others, any thread may call it.
  [[nodiscard]] bool hangs_up_within(std::chrono::milliseconds patience) const;

 private:
  Descriptor socket_;
  void* window_;
};

}  // namespace pararuby::raw
