#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "worker/caller.h"
#include "worker/fork_safe_mutex.h"
#include "worker/store/bytes.h"

namespace pararuby {
class Device;
}

namespace pararuby::store {

// Bytes in a device's own memory. Once a chunk has them, they are only read.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  virtual ~DeviceBytes() = default;  // never waits

  // Throws kDataLost, with the reason, if the device has failed.
  virtual void throw_if_lost() const = 0;
  virtual void download(std::size_t offset, std::span<std::byte> to,
                        const Caller& caller) const = 0;
};

// A part of a chunk that one device holds.
struct Piece {
  const Device* device = nullptr;
  std::size_t begin = 0;  // in bytes
  std::size_t end = 0;
  std::shared_ptr<const DeviceBytes> bytes;
};

// Bytes that never change, and the places that have them: the host's memory, pieces on devices, or
// both. With no copy on the host, the pieces cover the chunk. Any thread may call it.
class Chunk {
 public:
  explicit Chunk(Bytes bytes) : size_(bytes.size), host_(std::move(bytes)) {}
  // For devices to fill with pieces.
  explicit Chunk(std::size_t size) : size_(size) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  // These bytes in the host's memory. Reading all of them leaves a copy there.
  Bytes read(std::size_t offset, std::size_t size, const Caller& caller);
  Bytes read(const Caller& caller) { return read(0, size_, caller); }

  // It takes the place of the device's pieces that it overlaps, which the host must have too.
  void add_piece(Piece piece);
  // One that has all of begin...end.
  [[nodiscard]] std::optional<Piece> find_piece(const Device& device, std::size_t begin,
                                                std::size_t end) const;
  // Consecutive pieces that between them have begin...end, or else none.
  [[nodiscard]] std::vector<Piece> cover(std::size_t begin, std::size_t end) const;

 private:
  [[nodiscard]] std::optional<Bytes> host() const;

  std::size_t size_;
  mutable ForkSafeMutex mutex_;
  std::optional<Bytes> host_;
  std::vector<Piece> pieces_;
};

using Chunks = std::vector<std::shared_ptr<Chunk>>;

}  // namespace pararuby::store
