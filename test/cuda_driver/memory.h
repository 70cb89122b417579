#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace simulator {

struct Range {
  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t bytes) const {
    return address - begin < size && bytes <= size - (address - begin);
  }

  std::uintptr_t begin = 0;
  std::size_t size = 0;
};

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}
inline void* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// One allocation. Its addresses are never used again, and those of a GPU's memory are unreadable
// except while a kernel or a copy is at work there, so the host crashes if it touches them.
class Region {
 public:
  static constexpr int kPinned = -1;

  Region(std::size_t bytes, int gpu);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  void open();
  void close();

  Range range;
  int gpu;
  std::atomic<bool> freed = false;

 private:
  std::mutex mutex_;
  int openers_ = 0;
};

// All the allocations of a machine.
class Memory {
 public:
  Memory(int gpus, std::uint64_t capacity) : free_bytes_(gpus, capacity) {}

  std::shared_ptr<Region> allocate(std::size_t bytes, int gpu);
  void free(Region& region);
  [[nodiscard]] std::uint64_t free_bytes(int gpu);

  // The live allocation that has this address, if any.
  [[nodiscard]] std::shared_ptr<Region> find(std::uintptr_t address);

 private:
  std::mutex mutex_;
  std::vector<std::uint64_t> free_bytes_;
  std::map<std::uintptr_t, std::shared_ptr<Region>> regions_;
};

// The allocations that one kernel or copy has touched, which stay open until it ends.
class Reach {
 public:
  Reach(Memory& memory, int gpu) : memory_(memory), gpu_(gpu) {}
  Reach(const Reach&) = delete;
  Reach& operator=(const Reach&) = delete;
  ~Reach();

  // Whether the bytes lie in one live allocation, of this GPU or pinned.
  bool open(std::uintptr_t address, std::size_t bytes);
  [[nodiscard]] bool any_freed() const;

 private:
  Memory& memory_;
  int gpu_;
  std::vector<std::shared_ptr<Region>> regions_;
};

}  // namespace simulator
