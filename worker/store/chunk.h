#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "support/call_context.h"
#include "support/fork_safe_mutex.h"
#include "support/memory/bytes.h"
#include "support/small.h"
#include "worker/store/byte_range.h"

namespace pararuby {
class Device;
}

namespace pararuby::store {

class Chunk;
using Chunks = SmallVector<std::shared_ptr<Chunk>>;

// Bytes in a device's own memory. Once a chunk has them, they are only read.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  virtual ~DeviceBytes() = default;  // never waits

  // Says which chunk has them now, and so whom to ask for their room.
  virtual void belong_to(std::weak_ptr<Chunk> chunk) const = 0;
  // Throws kDataLost, with the reason, if the device has failed.
  virtual void throw_if_lost() const = 0;
  virtual void download(std::size_t offset, std::span<std::byte> to,
                        const CallContext& caller) const = 0;
};

// A part of a chunk that one device holds.
struct Piece {
  const Device* device = nullptr;
  std::size_t begin = 0;  // in bytes
  std::size_t end = 0;
  std::shared_ptr<const DeviceBytes> bytes;
};

// Bytes that never change, and the places that have them. Each is in the host's memory, in pieces
// on devices, or both. Any thread may call it.
class Chunk : public std::enable_shared_from_this<Chunk> {
 public:
  explicit Chunk(Bytes bytes) : size_(bytes.size), all_on_host_(true), host_(std::move(bytes)) {}
  // For a job to fill.
  explicit Chunk(std::size_t size) : size_(size), all_on_host_(size == 0) {}

  // The parts must be no one else's, and each is let go as soon as it is copied. What they have on
  // devices stays there.
  static std::shared_ptr<Chunk> concatenate(Chunks parts, const CallContext& caller);

  [[nodiscard]] std::size_t size() const { return size_; }

  // These bytes in the host's memory, where they stay unless they are a small part of a chunk that
  // has no room there yet. Reading none of them tells whether any is lost.
  Bytes read(std::size_t offset, std::size_t size, const CallContext& caller);
  Bytes read(const CallContext& caller) { return read(0, size_, caller); }

  // Room on the host for the whole chunk, of which only what is on the host means anything. The
  // system gives it pages as they are touched.
  Bytes host_memory();
  void bring_to_host(Range range, const CallContext& caller);
  // For whoever has written them to `host_memory`.
  void mark_on_host(Range range);
  [[nodiscard]] bool is_on_host() const { return all_on_host_; }
  [[nodiscard]] std::vector<Range> held_on_host(Range range) const;
  [[nodiscard]] std::vector<Range> missing_on_host(Range range) const;

  // It takes the place of the device's pieces that lie within it.
  void add_piece(Piece piece);
  // One that has all of the range.
  [[nodiscard]] std::optional<Piece> find_piece(const Device& device, Range range) const;
  // All that have some of the range, by where they begin.
  [[nodiscard]] std::vector<Piece> pieces_in(Range range) const;
  // Gives up a piece, once the host has its bytes. Returns false if anything else is using it.
  bool evict(const DeviceBytes* bytes, const CallContext& caller);
  // Gives up a device's pieces, though nothing else may have their bytes.
  void drop_pieces(const Device& device);

 private:
  // Writes a range that the host lacks to `to`.
  void download(Range range, std::byte* to, const CallContext& caller) const;
  void throw_if_lost(Range range) const;

  std::size_t size_;
  std::atomic<bool> all_on_host_;  // `host_` then no longer changes
  // Held while bytes come to the host. A forked child never takes it, since all pieces are lost.
  std::mutex arrival_mutex_;
  mutable ForkSafeMutex mutex_;
  Bytes host_;
  ByteSet on_host_;
  std::vector<Piece> pieces_;  // by where they begin
};

}  // namespace pararuby::store
