#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>

#include "worker/cuda/memory/memory_pool.h"
#include "worker/cuda/memory/pipeline.h"
#include "worker/store/chunk.h"

namespace pararuby::cuda {

class CardBytes;

// A GPU once it is open: its context, and the memory and pipelines that tasks share. Any thread may
// call it.
class Card : public std::enable_shared_from_this<Card> {
 public:
  // A pipeline, for as long as one thread needs it. It ends only when the GPU has let go of all
  // that the pipeline holds.
  class Loan {
   public:
    explicit Loan(Card& card);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    Pipeline& operator*() { return pipeline_.front(); }
    Pipeline* operator->() { return &pipeline_.front(); }

   private:
    Card& card_;
    std::list<Pipeline> pipeline_;
  };

  // `peers` counts the GPUs that share tasks, this one included.
  Card(std::shared_ptr<Context> context, std::size_t budget, unsigned peers)
      : context_(std::move(context)), budget_(budget), peers_(peers), memory_(*context_, budget) {}

  Context& context() { return *context_; }
  [[nodiscard]] unsigned peers() const { return peers_; }
  [[nodiscard]] std::size_t budget() const { return budget_; }

  // Whether it has turned out that this build has no sort for it.
  [[nodiscard]] bool lacks_sort() const { return lacks_sort_; }
  void note_lack_of_sort() { lacks_sort_ = true; }

  // For driver calls that take memory of their own; see MemoryPool::trimming.
  template <class Work>
  auto trimming(const Work& work) {
    return memory_.trimming(work);
  }

  // Makes room by sending the pieces that were used longest ago to the host. Throws DeviceFull if
  // that is not enough.
  std::shared_ptr<const CardBytes> allocate(std::size_t size, std::size_t gpu_memory,
                                            const CallContext& caller);

 private:
  friend CardBytes;

  struct Resident {
    const CardBytes* bytes;
    std::weak_ptr<store::Chunk> chunk;
  };

  bool evict_one(const CallContext& caller);

  std::shared_ptr<Context> context_;
  std::size_t budget_;
  unsigned peers_;
  MemoryPool memory_;
  std::atomic<int> loans_ = 0;
  std::atomic<bool> lacks_sort_ = false;
  ForkSafeMutex mutex_;
  std::list<Pipeline> idle_;
  std::list<Resident> residents_;  // the least recently used first
};

// Memory from a card's pool, which it keeps alive.
class CardBytes final : public store::DeviceBytes {
 public:
  CardBytes(std::shared_ptr<Card> card, MemoryPool::Allocation allocation);
  ~CardBytes() override;

  [[nodiscard]] DeviceAddress address() const { return allocation_.address(); }
  // Makes these the last to be evicted.
  void note_use() const;

  void belong_to(std::weak_ptr<store::Chunk> chunk) const override;
  void throw_if_lost() const override;
  void download(std::size_t offset, std::span<std::byte> to,
                const CallContext& caller) const override;

 private:
  void copy_to_host(std::size_t offset, std::span<std::byte> to, const CallContext& caller) const;

  std::shared_ptr<Card> card_;
  MemoryPool::Allocation allocation_;
  mutable std::atomic<bool> unreadable_ = false;
  std::list<Card::Resident>::iterator resident_;
};

inline void count_moved(const CallContext& caller, std::size_t bytes) {
  if (caller.bytes_moved != nullptr) *caller.bytes_moved += bytes;
}

}  // namespace pararuby::cuda
