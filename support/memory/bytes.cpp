#include "support/memory/bytes.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <list>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "support/fork_safe_mutex.h"
#include "support/sanitizers.h"
#include "support/system_limits.h"

namespace pararuby {
namespace {

constexpr std::size_t kVectorAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kMostPooledBytes = std::size_t{1} << 30;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

std::atomic<std::size_t> chosen_limit{0};
std::atomic<std::size_t> used_bytes{0};

// Ruby turns huge pages off for its process and all children, since they make its heap costly to
// fork. This lets in only the mappings that ask for them.
void allow_advised_huge_pages() {
  constexpr int kWhollyDisabled = 1;
  constexpr unsigned long kExceptAdvised = 1UL << 1;  // since Linux 6.18
  if (prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL) != kWhollyDisabled) return;
  if (prctl(PR_SET_THP_DISABLE, 1UL, kExceptAdvised, 0UL, 0UL) == 0) return;
  std::string modes;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), modes);
  if (modes.find("[madvise]") != std::string::npos) prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
}

// Whole huge pages straight from the system. Mappings take turns at where they start within a
// period: on AMD processors, lines a multiple of 256 MiB apart evict each other from the first
// level of the cache, and a kernel reads all its inputs at one offset.
class Mapping {
 public:
  explicit Mapping(std::size_t size) : size_(size) {
    constexpr std::size_t kPeriod = 8 * kHugePage;
    static std::atomic<std::size_t> turn{0};
    void* const mapped =
        mmap(nullptr, size + kPeriod, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return;
    const auto address = reinterpret_cast<std::uintptr_t>(mapped);
    const std::size_t lead = (turn++ * kHugePage - address) % kPeriod;
    data_ = static_cast<std::byte*>(mapped) + lead;
    if (lead > 0) munmap(mapped, lead);
    munmap(data_ + size, kPeriod - lead);
    allow_advised_huge_pages();
    madvise(data_, size, MADV_HUGEPAGE);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (data_ == nullptr) return;
    sanitizers::allow(data_, size_);
    munmap(data_, size_);
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_;
};

// Mappings move between lists by splicing, so that giving one back allocates nothing and unmapping
// happens outside the lock.
using Mappings = std::list<Mapping>;

// Freed mappings, oldest first. Reusing one spares the system from clearing its pages again.
class MappingPool {
 public:
  // A mapping that fits, or else none, after making way for one: the pool never raises the peak.
  Mappings take(std::size_t size) {
    Mappings taken;
    Mappings evicted;
    const std::lock_guard lock(mutex_);
    const auto fit = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Mapping& mapping) {
      return mapping.size() >= size && mapping.size() - size <= size / 8;
    });
    if (fit == idle_.rend()) {
      evict(bytes_ - std::min(bytes_, size), evicted);
    } else {
      bytes_ -= fit->size();
      taken.splice(taken.end(), idle_, std::prev(fit.base()));
    }
    return taken;
  }

  void give(Mappings& mappings) {
    const std::size_t room = std::min(kMostPooledBytes, memory_limit() / 8);
    if (mappings.front().size() > room) return;
    Mappings evicted;
    const std::lock_guard lock(mutex_);
    bytes_ += mappings.front().size();
    idle_.splice(idle_.end(), mappings);
    evict(room, evicted);
  }

  void clear() {
    Mappings evicted;
    const std::lock_guard lock(mutex_);
    evict(0, evicted);
  }

 private:
  void evict(std::size_t most_kept, Mappings& evicted) {
    while (bytes_ > most_kept) {
      bytes_ -= idle_.front().size();
      evicted.splice(evicted.end(), idle_, idle_.begin());
    }
  }

  ForkSafeMutex mutex_;
  Mappings idle_;
  std::size_t bytes_ = 0;
};

// Never destroyed, since threads may still free memory while the process exits.
MappingPool& mapping_pool() {
  static auto* const pool = new MappingPool;
  return *pool;
}

// Freed blocks below the size of a huge page, by size class, the latest last. The latest is likely
// to be in the cache still, and malloc would give the larger ones back to the system.
class BlockPool {
 public:
  using Block = std::unique_ptr<std::byte[]>;

  // There are eight classes to each doubling.
  static std::size_t rounded(std::size_t size) {
    return round_up(size, std::max(std::bit_floor(size) / 8, kVectorAlignment));
  }

  // Both take a size that is rounded. A block has kVectorAlignment bytes more.
  Block take(std::size_t size) {
    {
      const std::lock_guard lock(mutex_);
      if (std::vector<Block>& idle = idle_[class_of(size)]; !idle.empty()) {
        bytes_ -= size;
        Block block = std::move(idle.back());
        idle.pop_back();
        return block;
      }
      // What it holds is for sizes that are no longer wanted.
      if (bytes_ + size > room()) clear_locked();
    }
    return Block(new (std::nothrow) std::byte[size + kVectorAlignment]);
  }

  void give(Block block, std::size_t size) noexcept try {
    const std::lock_guard lock(mutex_);
    if (bytes_ + size > room()) return;
    idle_[class_of(size)].push_back(std::move(block));
    bytes_ += size;
  } catch (const std::bad_alloc&) {
    // It goes back to the heap instead.
  }

 private:
  static std::size_t room() { return std::min(std::size_t{128} << 20, memory_limit() / 16); }

  static std::size_t class_of(std::size_t size) {
    const std::size_t width = std::bit_width(size | 8);
    return width * 8 + (size >> (width - 4)) % 8;
  }

  void clear_locked() {
    idle_ = {};
    bytes_ = 0;
  }

  ForkSafeMutex mutex_;
  std::array<std::vector<Block>, 8 * (std::bit_width(kHugePage) + 1)> idle_;
  std::size_t bytes_ = 0;
};

BlockPool& block_pool() {
  static auto* const pool = new BlockPool;
  return *pool;
}

// A share of the memory limit.
class Reservation {
 public:
  explicit Reservation(std::size_t size) { resize(size); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { used_bytes -= size_; }

  void resize(std::size_t size) {
    std::size_t used = used_bytes.load();
    do {
      const std::size_t limit = memory_limit();
      if (size > size_ && size - size_ > limit - std::min(limit, used)) {
        throw Shortfall(size - size_, used, limit);
      }
    } while (!used_bytes.compare_exchange_weak(used, used + size - size_));
    size_ = size;
  }

 private:
  std::size_t size_ = 0;
};

}  // namespace

Shortfall::Shortfall(std::size_t wanted, std::size_t used, std::size_t limit)
    : Error(ErrorKind::kOutOfMemory,
            "cannot allocate " + std::to_string(wanted) + " bytes: " + std::to_string(used) +
                " are in use, and the memory limit is " + std::to_string(limit)),
      bytes_(wanted - (limit - std::min(limit, used))) {}

class ByteBuffer::Allocation {
 public:
  Allocation(std::size_t size, std::size_t reserved) : reservation_(reserved), size_(size) {
    if (size < kHugePage) {
      heap_ = block_pool().take(BlockPool::rounded(size));
      if (heap_)
        data_ = heap_.get() + -reinterpret_cast<std::uintptr_t>(heap_.get()) % kVectorAlignment;
    } else if (size < SIZE_MAX / 2) {
      map(round_up(size, kHugePage));
    }
    if (data_ == nullptr) {
      throw Error(ErrorKind::kOutOfMemory,
                  "cannot allocate " + std::to_string(size) + " bytes: the system refused");
    }
    expose(size);
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    expose(0);
    if (heap_) block_pool().give(std::move(heap_), BlockPool::rounded(size_));
    if (!mapping_.empty()) mapping_pool().give(mapping_);
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void reserve(std::size_t size) { reservation_.resize(size); }

  // A mapping keeps its addresses, so that the pool can offer it for the same request again.
  void shrink_to(std::size_t size) {
    const std::size_t kept = round_up(size, kHugePage);
    madvise(data_ + kept, mapping_.front().size() - kept, MADV_DONTNEED);
    size_ = size;
    expose(size);
  }

 private:
  // Tells AddressSanitizer that only the first bytes are in use.
  void expose(std::size_t used) const {
    if (heap_) sanitizers::forbid(heap_.get(), BlockPool::rounded(size_) + kVectorAlignment);
    if (!mapping_.empty()) sanitizers::forbid(data_, mapping_.front().size());
    sanitizers::allow(data_, used);
  }

  void map(std::size_t size) {
    mapping_ = mapping_pool().take(size);
    if (mapping_.empty()) mapping_.emplace_back(size);
    data_ = mapping_.front().data();
  }

  Reservation reservation_;
  std::size_t size_;
  std::unique_ptr<std::byte[]> heap_;
  Mappings mapping_;
  std::byte* data_ = nullptr;
};

ByteBuffer::ByteBuffer(std::size_t capacity)
    : allocation_(std::make_shared<Allocation>(capacity, 0)) {}

std::byte* ByteBuffer::data() const { return allocation_->data(); }

void ByteBuffer::reserve(std::size_t size) { allocation_->reserve(size); }

Bytes ByteBuffer::shrink_to(std::size_t size) && {
  reserve(size);
  std::shared_ptr<Allocation> kept = std::move(allocation_);
  if (size < kept->size() && size < kHugePage) {
    const auto whole = std::exchange(kept, std::make_shared<Allocation>(size, size));
    std::copy_n(whole->data(), size, kept->data());
  } else if (size < kept->size()) {
    kept->shrink_to(size);
  }
  return {std::shared_ptr<std::byte>(kept, kept->data()), size};
}

Bytes allocate_bytes(std::size_t size) {
  const auto allocation = std::make_shared<ByteBuffer::Allocation>(size, size);
  return {std::shared_ptr<std::byte>(allocation, allocation->data()), size};
}

void set_memory_limit(std::size_t bytes) {
  chosen_limit = bytes;
  mapping_pool().clear();
}

std::size_t memory_limit() {
  if (chosen_limit == 0) {
    std::size_t unset = 0;
    chosen_limit.compare_exchange_strong(unset, default_memory_limit());
  }
  return chosen_limit;
}

std::size_t memory_used() { return used_bytes; }

}  // namespace pararuby
