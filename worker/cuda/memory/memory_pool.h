#pragma once

#include <cstddef>
#include <list>
#include <memory>

#include "support/fork_safe_mutex.h"
#include "worker/cuda/driver/driver.h"

namespace pararuby::cuda {

// What a task with this Task.gpu_memory may use of a budget.
inline std::size_t limit_within(std::size_t budget, std::size_t gpu_memory) {
  return gpu_memory == 0 || gpu_memory > budget ? budget : gpu_memory;
}

// One GPU's memory, within a budget. Freeing memory waits for the whole GPU, so what is given back
// stays here until it is used again or stands in the way. Any thread may call it.
class MemoryPool {
  struct Entry {
    std::unique_ptr<DeviceMemory> memory;
    std::size_t size = 0;
  };
  // Entries move between lists by splicing, so that giving one back allocates nothing.
  using Entries = std::list<Entry>;

 public:
  // Uninitialised. No stream work may be using it when it goes, and its pool must outlive it.
  class Allocation {
   public:
    Allocation(Allocation&&) = default;
    Allocation& operator=(Allocation&&) = delete;
    ~Allocation();  // never waits

    [[nodiscard]] DeviceAddress address() const { return entry_.front().memory->address(); }

   private:
    friend MemoryPool;
    Allocation(MemoryPool& pool, Entries entry) : pool_(pool), entry_(std::move(entry)) {}

    MemoryPool& pool_;
    Entries entry_;
  };

  MemoryPool(Context& context, std::size_t budget) : context_(context), budget_(budget) {}

  // Throws kOutOfMemory rather than pass the budget, or `limit` if that is lower and not 0.
  Allocation allocate(std::size_t size, std::size_t limit);

  // Does the work, and if the GPU has no memory for it, frees all that lies idle and tries again.
  // The driver takes memory for a module's code, and at a launch for its threads' local arrays.
  template <class Work>
  auto trimming(const Work& work) {
    try {
      return work();
    } catch (const DriverError& error) {
      if (error.kind() != ErrorKind::kOutOfMemory) throw;
    }
    free_idle(0);
    return work();
  }

 private:
  Entries take_idle(std::size_t size, std::size_t limit);
  std::unique_ptr<DeviceMemory> allocate_fresh(std::size_t size, std::size_t limit);
  void free_idle(std::size_t most_kept);

  Context& context_;
  std::size_t budget_;
  ForkSafeMutex mutex_;
  Entries idle_;  // oldest first
  std::size_t idle_bytes_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace pararuby::cuda
