#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "support/error.h"

namespace pararuby {

// Host memory with shared ownership. Whoever allocates it fills it; once shared, it is only read.
struct Bytes {
  std::shared_ptr<std::byte> data;
  std::size_t size = 0;

  [[nodiscard]] std::span<std::byte> span() const { return {data.get(), size}; }

  [[nodiscard]] Bytes slice(std::size_t offset, std::size_t length) const {
    return {std::shared_ptr<std::byte>(data, data.get() + offset), length};
  }
};

// The kOutOfMemory of a request that would take the process past its memory limit.
class Shortfall : public Error {
 public:
  Shortfall(std::size_t wanted, std::size_t used, std::size_t limit);

  // How much would have to be freed first.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_;
};

// Uninitialised and aligned for any vector. It comes from a pool, and large sizes get huge pages.
// Throws Shortfall rather than take the process past its memory limit.
Bytes allocate_bytes(std::size_t size);

// Addresses for as much as might be needed. The system gives it pages only as they are touched, and
// only the part that is reserved counts against the memory limit.
class ByteBuffer {
 public:
  explicit ByteBuffer(std::size_t capacity);

  [[nodiscard]] std::byte* data() const;
  // Lets the first `size` bytes be written. Throws Shortfall.
  void reserve(std::size_t size);
  // Keeps the first bytes, and gives the rest back.
  Bytes shrink_to(std::size_t size) &&;

  class Allocation;

 private:
  std::shared_ptr<Allocation> allocation_;
};

// The limit is the machine's or the control group's memory unless it is set.
void set_memory_limit(std::size_t bytes);
std::size_t memory_limit();
std::size_t memory_used();

}  // namespace pararuby
