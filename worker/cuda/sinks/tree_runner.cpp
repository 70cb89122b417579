#include "worker/cuda/sinks/tree_runner.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "worker/cuda/emit/tuning.h"

namespace pararuby::cuda {
namespace {

using execute::NodeStack;

constexpr int kElementsKernel = 0;
constexpr int kMergeKernel = 1;

// The slots after the fringe's: the last node of a batch, and the two that `combine_pair` sends.
constexpr std::int64_t kTopSlot = kernels::kFringeSlots;
constexpr std::int64_t kPairSlot = kTopSlot + 1;
constexpr std::int64_t kSlots = kPairSlot + 2;

// A block of the merge kernel takes 2^this nodes.
constexpr int kMergeLevels = 2 * kernels::kWarpLevel;

std::size_t node_words_of(const v1::Stage& stage) { return stage.element().results_size() + 1; }

}  // namespace

TreeRunner::TreeRunner(const Executable& executable, execute::Job& job, IndexRange indices,
                       bool with_outputs, std::int64_t array_size)
    : BatchRunner(executable, job, indices, with_outputs, kSlots * node_words_of(job.stage())),
      array_size_(array_size),
      node_words_(node_words_of(job.stage())),
      combine_(
          [this](std::int64_t* words, std::int64_t index) { return combine_pair(words, index); }) {
  call().fringe = slot_address(0);
}

IndexRange TreeRunner::batch_from(std::int64_t begin, int level) const {
  const std::int64_t size = std::int64_t{1} << level;
  return {begin, begin + std::min(size - begin % size, indices().end - begin)};
}

DeviceAddress TreeRunner::slot_address(std::int64_t slot) const {
  return findings_address() + slot * node_bytes();
}

bool TreeRunner::push_nodes(IndexRange batch, NodeStack& nodes) {
  // Each pass puts its nodes after those of the pass before, and the last puts one in the top slot.
  int level = layout().tile_level() +
              (layout().unrolled() ? std::countr_zero<unsigned>(PARARUBY_TUNED(kTilesPerWarp)) : 0);
  std::int64_t all_nodes = 0;
  for (int each = level; nodes_over(batch, each) > 1; each += kMergeLevels) {
    all_nodes += nodes_over(batch, each);
  }
  DeviceAddress unused = workspace(all_nodes * node_bytes());
  const auto room_for = [&](std::int64_t count) {
    return count == 1 ? slot_address(kTopSlot)
                      : std::exchange(unused, unused + count * node_bytes());
  };

  begin_batch(batch, batch.begin);
  call().array_size = array_size_;
  call().block_nodes = room_for(nodes_over(batch, level));
  if (!launch_elements(kElementsKernel, round_down(batch.begin, level), level)) return false;
  for (; nodes_over(batch, level) > 1; level += kMergeLevels) {
    const std::int64_t blocks = nodes_over(batch, level + kMergeLevels);
    launch_merge(std::exchange(call().block_nodes, room_for(blocks)), level, blocks);
  }
  if (!end_batch()) return false;

  const std::int64_t sound_end = fault_index().value_or(batch.end);
  check_soundness();
  return push_found_nodes(batch, level, sound_end, nodes);
}

void TreeRunner::launch_merge(DeviceAddress lower_nodes, int lower_level, std::int64_t blocks) {
  call().lower_nodes = lower_nodes;
  call().lower_level = lower_level;
  call().lower_origin = round_down(call().begin, lower_level);
  call().origin = round_down(call().begin, lower_level + kMergeLevels);
  launch(kMergeKernel, blocks);
}

// The batch's largest whole nodes are its fringe, or else its top node. Those to the left of a
// fault are still needed: with earlier ones, they may fault further left.
bool TreeRunner::push_found_nodes(IndexRange batch, int top_level, std::int64_t sound_end,
                                  NodeStack& nodes) {
  const std::vector<std::int64_t> found = findings();  // `combine_pair` replaces them
  for (std::int64_t begin = batch.begin; begin < batch.end;) {
    const auto size_at = [&](int level) {
      return std::min(std::int64_t{1} << level, array_size_ - begin);
    };
    int level = std::min(top_level, std::countr_zero(static_cast<std::uint64_t>(begin)));
    while (size_at(level) > batch.end - begin) --level;
    const std::int64_t size = size_at(level);
    if (begin + size > sound_end) return false;

    const std::int64_t slot = level == top_level ? kTopSlot : kernels::fringe_slot(begin, level);
    // The tree has no level above the one that covers the array.
    level = std::min(level, 64 - std::countl_zero(static_cast<std::uint64_t>(array_size_ - 1)));
    if (!nodes.push(begin, level, &found[slot * node_words_], combine_)) return false;
    begin += size;
  }
  return true;
}

// Nodes from different batches meet here. They are merged as an array of two.
bool TreeRunner::combine_pair(std::int64_t* words, std::int64_t index) {
  const std::size_t columns = node_words_ - 1;
  std::vector<std::int64_t> pair(2 * node_words_, 1);
  std::copy_n(words, columns, pair.data());
  std::copy_n(words + columns, columns, pair.data() + node_words_);

  begin_batch({0, 2}, index);
  pipeline().upload(slot_address(kPairSlot), std::as_bytes(std::span(pair)));
  call().array_size = 2;
  call().block_nodes = slot_address(kTopSlot);
  launch_merge(slot_address(kPairSlot), 0, 1);
  if (!end_batch()) return false;
  if (fault_index()) {
    add_fault(index);
    return false;
  }
  std::copy_n(&findings()[kTopSlot * node_words_], columns, words);
  return true;
}

}  // namespace pararuby::cuda
