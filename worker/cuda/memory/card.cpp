#include "worker/cuda/memory/card.h"

#include <algorithm>
#include <mutex>

#include "worker/cuda/driver/health.h"
#include "worker/execute/device.h"
#include "worker/execute/first_use.h"

namespace pararuby::cuda {
namespace {

// Each may have pinned 24 MiB.
constexpr std::size_t kMostIdlePipelines = 8;

}  // namespace

Card::Loan::Loan(Card& card) : card_(card) {
  {
    const std::lock_guard lock(card.mutex_);
    if (!card.idle_.empty()) pipeline_.splice(pipeline_.end(), card.idle_, card.idle_.begin());
  }
  if (pipeline_.empty()) {
    const execute::FirstUse first_use;
    pipeline_.emplace_back(card.context());
  }
  pipeline_.front().limit_copy_threads(0);
  ++card.loans_;
}

Card::Loan::~Loan() {
  try {
    pipeline_.front().abandon();
  } catch (const std::exception& error) {
    // Work that cannot be waited for may write to memory after that has gone to another task.
    retire_gpus(error.what());
    --card_.loans_;
    return;
  }
  pipeline_.front().release();
  --card_.loans_;
  const std::lock_guard lock(card_.mutex_);
  if (card_.idle_.size() < kMostIdlePipelines) card_.idle_.splice(card_.idle_.begin(), pipeline_);
}

std::shared_ptr<const CardBytes> Card::allocate(std::size_t size, std::size_t gpu_memory,
                                                const CallContext& caller) {
  while (true) {
    try {
      return std::make_shared<const CardBytes>(shared_from_this(),
                                               memory_.allocate(size, gpu_memory));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutOfMemory) throw;
      const bool could_fit = size <= limit_within(budget_, gpu_memory);
      if (!could_fit || !evict_one(caller)) throw DeviceFull(error.what(), could_fit && loans_ > 1);
    }
  }
}

bool Card::evict_one(const CallContext& caller) {
  // Those that are in use are passed over. A chunk is asked without the lock, since it may
  // download.
  for (std::size_t passed = 0;; ++passed) {
    Resident oldest{};
    {
      const std::lock_guard lock(mutex_);
      if (passed >= residents_.size()) return false;
      oldest = residents_.front();
      residents_.splice(residents_.end(), residents_, residents_.begin());
    }
    const std::shared_ptr<store::Chunk> chunk = oldest.chunk.lock();
    try {
      if (chunk && chunk->evict(oldest.bytes, caller)) return true;
    } catch (const Error& error) {
      // That is the loss of whoever has the piece, and not of the task that wants its room.
      if (error.kind() != ErrorKind::kDataLost) throw;
      if (const auto reason = why_retired()) throw Error(ErrorKind::kDevice, *reason);
    }
  }
}

CardBytes::CardBytes(std::shared_ptr<Card> card, MemoryPool::Allocation allocation)
    : card_(std::move(card)), allocation_(std::move(allocation)) {
  const std::lock_guard lock(card_->mutex_);
  resident_ = card_->residents_.insert(card_->residents_.end(), {this, {}});
}

CardBytes::~CardBytes() {
  const std::lock_guard lock(card_->mutex_);
  card_->residents_.erase(resident_);
}

void CardBytes::note_use() const {
  const std::lock_guard lock(card_->mutex_);
  card_->residents_.splice(card_->residents_.end(), card_->residents_, resident_);
}

void CardBytes::belong_to(std::weak_ptr<store::Chunk> chunk) const {
  const std::lock_guard lock(card_->mutex_);
  resident_->chunk = std::move(chunk);
}

void CardBytes::throw_if_lost() const {
  if (const auto reason = why_retired()) {
    throw Error(ErrorKind::kDataLost, "it was only on a GPU, and " + *reason);
  }
  if (unreadable_) throw Error(ErrorKind::kDataLost, "it was only on a GPU, which cannot send it");
}

// These may be the only copy, so one failure is not the end of them.
void CardBytes::download(std::size_t offset, std::span<std::byte> to,
                         const CallContext& caller) const {
  for (bool is_last_try = false;; is_last_try = true) {
    throw_if_lost();
    try {
      watching_health([&] { copy_to_host(offset, to, caller); });
      return count_moved(caller, to.size());
    } catch (const DriverError& error) {
      if (is_last_try && error.kind() == ErrorKind::kOutOfMemory) throw;
      unreadable_ = unreadable_ || is_last_try;
    }
  }
}

void CardBytes::copy_to_host(std::size_t offset, std::span<std::byte> to,
                             const CallContext& caller) const {
  Card::Loan pipeline(*card_);
  for (std::size_t done = 0; done < to.size(); done += Pipeline::kStagingBytes) {
    caller.throw_if_stopped();
    const std::size_t size = std::min(Pipeline::kStagingBytes, to.size() - done);
    pipeline->download(to.subspan(done, size), address() + offset + done);
  }
  pipeline->finish();
}

}  // namespace pararuby::cuda
