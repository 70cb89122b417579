#include "worker/cuda/memory/memory_pool.h"

#include <algorithm>
#include <mutex>
#include <string>

namespace pararuby::cuda {
namespace {

constexpr std::size_t kGranule = 256;
// Other programs may want the GPU too, so only this part of the budget is left to lie idle.
constexpr std::size_t kIdleDivisor = 4;

}  // namespace

MemoryPool::Allocation::~Allocation() {
  if (entry_.empty()) return;
  const std::lock_guard lock(pool_.mutex_);
  pool_.used_bytes_ -= entry_.front().size;
  pool_.idle_bytes_ += entry_.front().size;
  pool_.idle_.splice(pool_.idle_.end(), entry_);
}

MemoryPool::Allocation MemoryPool::allocate(std::size_t size, std::size_t limit) {
  limit = limit_within(budget_, limit);
  if (size <= limit) size = (std::max<std::size_t>(size, 1) + kGranule - 1) / kGranule * kGranule;
  Entries entry = take_idle(size, limit);
  if (entry.empty()) {
    Entry& fresh = entry.emplace_back(Entry{nullptr, size});
    fresh.memory = allocate_fresh(size, limit);
  }
  return {*this, std::move(entry)};
}

MemoryPool::Entries MemoryPool::take_idle(std::size_t size, std::size_t limit) {
  Entries taken;
  const std::lock_guard lock(mutex_);
  const auto fit = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Entry& entry) {
    return entry.size >= size && entry.size - size <= size / 8 && used_bytes_ + entry.size <= limit;
  });
  if (fit == idle_.rend()) return taken;
  idle_bytes_ -= fit->size;
  used_bytes_ += fit->size;
  taken.splice(taken.end(), idle_, std::prev(fit.base()));
  return taken;
}

std::unique_ptr<DeviceMemory> MemoryPool::allocate_fresh(std::size_t size, std::size_t limit) {
  std::size_t room = 0;
  {
    const std::lock_guard lock(mutex_);
    if (size > limit - std::min(limit, used_bytes_)) {
      throw Error(ErrorKind::kOutOfMemory, "cannot allocate " + std::to_string(size) +
                                               " bytes on the GPU: " + std::to_string(used_bytes_) +
                                               " are in use, and its budget (gpu_memory) is " +
                                               std::to_string(limit));
    }
    used_bytes_ += size;
    room = limit - used_bytes_;
  }
  try {
    free_idle(std::min(room, budget_ / kIdleDivisor));
    return trimming([&] { return context_.allocate(size); });
  } catch (...) {
    const std::lock_guard lock(mutex_);
    used_bytes_ -= size;
    throw;
  }
}

void MemoryPool::free_idle(std::size_t most_kept) {
  Entries freed;  // after the lock is released
  const std::lock_guard lock(mutex_);
  while (idle_bytes_ > most_kept) {
    idle_bytes_ -= idle_.front().size;
    freed.splice(freed.end(), idle_, idle_.begin());
  }
}

}  // namespace pararuby::cuda
