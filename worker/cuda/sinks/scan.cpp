#include "worker/cuda/sinks/scan.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "worker/cuda/emit/tuning.h"

namespace pararuby::cuda {
namespace {

using execute::NodeStack;

constexpr int kScanKernel = 2;

}  // namespace

// With no end to the array, no node is ever cut short.
ScanRunner::ScanRunner(const Executable& executable, execute::Job& job, IndexRange indices,
                       NodeStack nodes, bool with_outputs)
    : TreeRunner(executable, job, indices, with_outputs, std::numeric_limits<std::int64_t>::max()),
      nodes_(std::move(nodes)),
      with_outputs_(with_outputs) {
  call().final_nodes = slot_address(0);
  call().earlier_nodes = slot_address(kernels::kLevels);
}

bool ScanRunner::run(IndexRange batch) {
  if (!with_outputs_) return push_nodes(batch, nodes_);

  begin_batch(batch, batch.begin);
  clear_posts(batch, job().stage().element().results_size());
  send_earlier_nodes();
  const int level = layout().tile_level();
  if (!launch_elements(kScanKernel, round_down(batch.begin, level), level) || !end_batch()) {
    return false;
  }
  if (check_soundness()) {
    take_final_nodes(batch.end);
    return true;
  }
  if (fault_index() == batch.begin) look_for_earlier_fault();
  return false;
}

bool ScanRunner::append(const NodeStack& later) {
  const bool is_whole = nodes_.append(later, combine());
  keep_results();
  return is_whole;
}

void ScanRunner::send_earlier_nodes() {
  if (nodes_.empty()) return;
  std::vector<std::int64_t> slots(kernels::kLevels * node_words(), 1);
  for (std::size_t i = 0; i < nodes_.nodes().size(); ++i) {
    std::copy_n(nodes_.value(i), node_words() - 1, &slots[nodes_.nodes()[i].level * node_words()]);
  }
  pipeline().upload(call().earlier_nodes, std::as_bytes(std::span(slots)));
}

// No two of them are siblings, so nothing is combined.
void ScanRunner::take_final_nodes(std::int64_t end) {
  nodes_ = job().new_node_stack();
  for (std::int64_t begin = 0; begin < end;) {
    const auto level = static_cast<unsigned>(std::bit_width<std::uint64_t>(end - begin) - 1);
    nodes_.push(begin, level, &findings()[level * node_words()], combine());
    begin += std::int64_t{1} << level;
  }
}

// The kernel blames the batch's first element for a fault in the prefixes of the earlier nodes.
void ScanRunner::look_for_earlier_fault() {
  if (nodes_.empty()) return;
  const std::size_t columns = node_words() - 1;
  std::vector<std::int64_t> pair(2 * columns);
  std::copy_n(nodes_.value(0), columns, pair.data());
  for (std::size_t i = 1; i < nodes_.nodes().size(); ++i) {
    const auto [begin, level] = nodes_.nodes()[i];
    std::copy_n(nodes_.value(i), columns, pair.data() + columns);
    if (!combine()(pair.data(), begin + (std::int64_t{1} << level) - 1)) return;
  }
}

Sink scan_sink() {
  return {.header = "scan.h",
          .kernels = {"reduce_elements", "merge_nodes", "scan_elements"},
          .most_rows = PARARUBY_TUNED(kMostScanRows),
          .most_columns = 64};  // a block keeps 73 nodes in its 48 KiB of shared memory
}

}  // namespace pararuby::cuda
