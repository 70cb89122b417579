#pragma once

#include <cstddef>
#include <list>
#include <memory>

#include "worker/cuda/memory_pool.h"
#include "worker/cuda/pipeline.h"
#include "worker/store/chunk.h"

namespace pararuby::cuda {

// A GPU once it is open: its context, and the memory and pipelines that tasks share. Any thread may
// call it.
class Card {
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

  Card(std::shared_ptr<Context> context, std::size_t budget)
      : context_(std::move(context)), memory_(*context_, budget) {}

  Context& context() { return *context_; }
  MemoryPool& memory() { return memory_; }

 private:
  std::shared_ptr<Context> context_;
  MemoryPool memory_;
  ForkSafeMutex mutex_;
  std::list<Pipeline> idle_;
};

// Memory from a card's pool, which it keeps alive.
class CardBytes final : public store::DeviceBytes {
 public:
  // See MemoryPool::allocate.
  CardBytes(std::shared_ptr<Card> card, std::size_t size, std::size_t limit)
      : card_(std::move(card)), allocation_(card_->memory().allocate(size, limit)) {}

  [[nodiscard]] DeviceAddress address() const { return allocation_.address(); }

  void throw_if_lost() const override;
  void download(std::size_t offset, std::span<std::byte> to, const Caller& caller) const override;

 private:
  std::shared_ptr<Card> card_;
  MemoryPool::Allocation allocation_;
};

inline void count_moved(const Caller& caller, std::size_t bytes) {
  if (caller.bytes_moved != nullptr) *caller.bytes_moved += bytes;
}

}  // namespace pararuby::cuda
