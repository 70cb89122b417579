#include "test/cuda_driver/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "test/cuda_driver/simulator.h"

namespace simulator {
namespace {

constexpr int kUnbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr std::size_t kGap = std::size_t{64} << 10;  // so that an overrun meets no neighbour
// Poisoning all of a pool's large block would cost more than the test that uses a little of it.
constexpr std::size_t kMostPoisoned = std::size_t{1} << 20;

cuda::DriverError out_of_memory() { return {pararuby::ErrorKind::kOutOfMemory, "out of memory"}; }

}  // namespace

Region::Region(std::size_t bytes, int gpu) : gpu(gpu) {
  void* mapping = mmap(nullptr, bytes + kGap, PROT_NONE, kUnbacked, -1, 0);
  if (mapping == MAP_FAILED) throw out_of_memory();
  range = {address_of(mapping), bytes};
  open();
  std::memset(mapping, kPoison, std::min(bytes, kMostPoisoned));
  if (gpu != kPinned) close();
}

// This gives back the pages but keeps their addresses.
Region::~Region() {
  static_cast<void>(
      mmap(pointer_to(range.begin), range.size, PROT_NONE, kUnbacked | MAP_FIXED, -1, 0));
}

void Region::open() {
  const std::lock_guard lock(mutex_);
  if (openers_++ == 0) mprotect(pointer_to(range.begin), range.size, PROT_READ | PROT_WRITE);
}

void Region::close() {
  const std::lock_guard lock(mutex_);
  if (--openers_ == 0) mprotect(pointer_to(range.begin), range.size, PROT_NONE);
}

std::shared_ptr<Region> Memory::allocate(std::size_t bytes, int gpu) {
  if (bytes == 0) throw refusal("an allocation of no bytes");
  const std::lock_guard lock(mutex_);
  if (gpu != Region::kPinned && bytes > free_bytes_[gpu]) throw out_of_memory();
  auto region = std::make_shared<Region>(bytes, gpu);
  if (gpu != Region::kPinned) free_bytes_[gpu] -= bytes;
  regions_[region->range.begin] = region;
  return region;
}

void Memory::free(Region& region) {
  const std::lock_guard lock(mutex_);
  region.freed = true;
  if (region.gpu != Region::kPinned) free_bytes_[region.gpu] += region.range.size;
  regions_.erase(region.range.begin);
}

std::uint64_t Memory::free_bytes(int gpu) {
  const std::lock_guard lock(mutex_);
  return free_bytes_[gpu];
}

std::shared_ptr<Region> Memory::find(std::uintptr_t address) {
  const std::lock_guard lock(mutex_);
  auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  const std::shared_ptr<Region>& region = (--next)->second;
  return region->range.holds(address, 1) ? region : nullptr;
}

Reach::~Reach() {
  for (const auto& region : regions_) region->close();
}

bool Reach::open(std::uintptr_t address, std::size_t bytes) {
  for (const auto& region : regions_) {
    if (region->range.holds(address, bytes)) return true;
  }
  std::shared_ptr<Region> region = memory_.find(address);
  if (!region || !region->range.holds(address, bytes)) return false;
  if (region->gpu != gpu_ && region->gpu != Region::kPinned) return false;
  region->open();
  regions_.push_back(std::move(region));
  return true;
}

bool Reach::any_freed() const {
  return std::any_of(regions_.begin(), regions_.end(),
                     [](const auto& region) { return region->freed.load(); });
}

}  // namespace simulator
