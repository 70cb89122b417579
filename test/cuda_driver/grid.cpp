// Runs the blocks of a launch. They start in a shuffled order, but only within each group of as
// many as can be under way at once. So, as on a GPU, a block may wait for an earlier one.

#include <algorithm>
#include <deque>
#include <numeric>
#include <thread>

#include "test/cuda_driver/block.h"

namespace simulator {
namespace {

constexpr std::uint64_t kResidentBlocks =
    std::uint64_t{kMultiprocessors} * kBlocksPerMultiprocessor;

// Blocks at rest, kept for their fibers.
class SpareBlocks {
 public:
  std::unique_ptr<Block> take() {
    const std::lock_guard lock(mutex_);
    if (blocks_.empty()) return std::make_unique<Block>();
    std::unique_ptr<Block> block = std::move(blocks_.back());
    blocks_.pop_back();
    return block;
  }

  void give(std::unique_ptr<Block> block) {
    const std::lock_guard lock(mutex_);
    blocks_.push_back(std::move(block));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

// Never destroyed, since a kernel may be running as the process exits.
SpareBlocks& spare_blocks = *new SpareBlocks;

class StartingOrder {
 public:
  explicit StartingOrder(Grid& grid) : grid_(grid) {
    for (const std::uint32_t length : grid.launch.grid) count_ *= length;
  }

  [[nodiscard]] bool empty() const { return group_.empty() && grouped_ == count_; }

  Triple next() {
    if (group_.empty()) {
      group_.resize(std::min(kResidentBlocks, count_ - grouped_));
      std::iota(group_.begin(), group_.end(), grouped_);
      std::shuffle(group_.begin(), group_.end(), grid_.random);
      grouped_ += group_.size();
    }
    const std::uint64_t block = group_.back();
    group_.pop_back();
    const std::uint64_t row = block / grid_.launch.grid[0];
    return {static_cast<unsigned>(block % grid_.launch.grid[0]),
            static_cast<unsigned>(row % grid_.launch.grid[1]),
            static_cast<unsigned>(row / grid_.launch.grid[1])};
  }

 private:
  Grid& grid_;
  std::uint64_t count_ = 1;
  std::uint64_t grouped_ = 0;
  std::vector<std::uint64_t> group_;
};

}  // namespace

void run_grid(Grid& grid, const std::atomic<bool>& abandoned) {
  StartingOrder order(grid);
  std::deque<std::unique_ptr<Block>> resident;
  while (!abandoned && !(order.empty() && resident.empty())) {
    if (!order.empty() && resident.size() < kResidentBlocks) {
      resident.push_front(spare_blocks.take());
      resident.front()->start(grid, order.next());
    }
    std::unique_ptr<Block> block = std::move(resident.front());
    resident.pop_front();
    if (block->run()) {
      spare_blocks.give(std::move(block));
    } else {
      resident.push_back(std::move(block));
      std::this_thread::yield();  // another stream may be waiting for its turn at this image
    }
    if (grid.reach.any_freed()) {
      throw fault("memory was freed while " + grid.kernel.lowered_name + " was using it");
    }
  }
}

}  // namespace simulator
