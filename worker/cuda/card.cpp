#include "worker/cuda/card.h"

#include <algorithm>
#include <mutex>

#include "worker/cuda/health.h"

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
  if (pipeline_.empty()) pipeline_.emplace_back(card.context());
}

Card::Loan::~Loan() {
  try {
    pipeline_.front().abandon();
  } catch (const std::exception& error) {
    // Work that cannot be waited for may write to memory after that has gone to another task.
    retire_gpus(error.what());
    return;
  }
  pipeline_.front().release();
  const std::lock_guard lock(card_.mutex_);
  if (card_.idle_.size() < kMostIdlePipelines) card_.idle_.splice(card_.idle_.begin(), pipeline_);
}

void CardBytes::throw_if_lost() const {
  if (const auto reason = why_retired()) {
    throw Error(ErrorKind::kDataLost, "it was only on a GPU, and " + *reason);
  }
}

void CardBytes::download(std::size_t offset, std::span<std::byte> to, const Caller& caller) const {
  try {
    watching_health([&] {
      Card::Loan pipeline(*card_);
      for (std::size_t done = 0; done < to.size(); done += Pipeline::kStagingBytes) {
        caller.throw_if_stopped();
        const std::size_t size = std::min(Pipeline::kStagingBytes, to.size() - done);
        pipeline->download(to.subspan(done, size), address() + offset + done);
      }
      pipeline->finish();
    });
  } catch (const DriverError&) {
    throw_if_lost();
    throw;
  }
  count_moved(caller, to.size());
}

}  // namespace pararuby::cuda
