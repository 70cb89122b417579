#include "worker/cuda/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/cuda/tuning.h"
#include "proto/dtypes.h"

namespace pararuby::cuda {
namespace {

using kernels::kUntouched;
using schedule::Stretch;

constexpr std::size_t kCallWords = sizeof(kernels::Call) / sizeof(std::int64_t);
constexpr std::size_t kReportWords = sizeof(kernels::Report) / sizeof(std::int64_t);

// The slots after the fringe's: the last node of a batch, and the two that `combine` sends.
constexpr std::int64_t kTopSlot = kernels::kFringeSlots;
constexpr std::int64_t kPairSlot = kTopSlot + 1;
constexpr std::int64_t kSlots = kPairSlot + 2;

// A block of the merge kernel takes 2^this nodes.
constexpr int kMergeLevels = 2 * kernels::kWarpLevel;

// While data streams, each launch takes 2^this elements: one staging buffer of the widest dtype.
constexpr int kSlabLevel = std::countr_zero(Pipeline::kStagingBytes / sizeof(std::int64_t));

std::int64_t round_down(std::int64_t index, int level) { return index >> level << level; }

// How many nodes of a level have some of these elements.
std::int64_t nodes_over(Stretch elements, int level) {
  return ((elements.end - 1) >> level) - (elements.begin >> level) + 1;
}

}  // namespace

Runner::Runner(const Executable& executable, schedule::Job& job, Stretch stretch)
    : executable_(executable),
      job_(job),
      node_words_(job.stage().element().results_size() + 1),
      combine_([this](std::int64_t* words, std::int64_t index) { return combine(words, index); }),
      findings_(kReportWords + (job.stage().has_reduce() ? kSlots * node_words_ : 0)),
      pipeline_(*executable.card),
      mirror_(job, pipeline_->horizon()),
      columns_(*executable.device, executable.card, *pipeline_, job, stretch),
      parameter_(kCallWords) {
  const v1::Stage& stage = job.stage();
  const auto add = [&](std::uint64_t word) {
    parameter_.push_back(static_cast<std::int64_t>(word));
  };
  for (int i = 0; i < stage.inputs_size(); ++i) add(columns_.input(i));
  for (int i = 0; i < stage.store().outputs_size(); ++i) add(columns_.output(i));
  for (int i = 0; i < stage.tables_size(); ++i) {
    add(columns_.table(i));
    add(job.table_chunks()[i]->size() / traits_of(stage.tables(i)).bytes);
  }
  for (const std::int64_t word : job.task().parameters()) add(word);
  parameter_.resize(kCallWords + executable.layout.words);

  call_.report = columns_.allocate(std::span(findings_).size_bytes())->address();
  call_.fringe = slot_address(0);
  call_.horizon = pipeline_->horizon_address();
}

bool Runner::run(Stretch batch) {
  if (!job_.wants(batch.begin)) return false;
  begin_batch(batch, job_.task().array_size(), batch.begin);
  return job_.stage().has_store() ? store(batch) : reduce(batch);
}

void Runner::merge_earlier_nodes() {
  schedule::NodeStack nodes = job_.new_node_stack();
  for (const v1::TreeNode& node : job_.task().earlier_nodes()) {
    if (!nodes.push(node.begin(), node.level(), node.value().data(), combine_)) break;
  }
  job_.add_nodes(std::move(nodes), combine_);
  columns_.keep();
}

// Launching.

void Runner::begin_batch(Stretch batch, std::int64_t array_size, std::int64_t rank) {
  call_.begin = batch.begin;
  call_.end = batch.end;
  call_.array_size = array_size;
  call_.rank = rank;
  pipeline_->fill(call_.report, 0xff, sizeof(kernels::Report));
}

bool Runner::launch_elements(Stretch batch) {
  const int level = executable_.layout.block_level;
  const std::int64_t blocks = nodes_over({0, batch.end - call_.origin}, level);
  const std::int64_t step = columns_.stream() ? std::int64_t{1} << (kSlabLevel - level) : blocks;
  call_.aligned = inputs_are_aligned() ? 1 : 0;

  Stretch slab{0, batch.begin};
  for (call_.first_block = 0; call_.first_block < blocks; call_.first_block += step) {
    if (!job_.wants(batch.begin)) return false;
    const std::int64_t last = std::min(call_.first_block + step, blocks);
    slab = {slab.end, last == blocks ? batch.end : call_.origin + (last << level)};
    columns_.send_inputs(slab.end);
    launch(*executable_.library->run, last - call_.first_block);
    columns_.receive_outputs(slab);
  }
  return true;
}

void Runner::launch_merge(DeviceAddress lower_nodes, int lower_level, std::int64_t blocks) {
  call_.lower_nodes = lower_nodes;
  call_.lower_level = lower_level;
  call_.lower_origin = round_down(call_.begin, lower_level);
  call_.origin = round_down(call_.begin, lower_level + kMergeLevels);
  launch(*executable_.library->merge, blocks);
}

void Runner::launch(const Function& function, std::int64_t blocks) {
  std::memcpy(parameter_.data(), &call_, sizeof call_);
  pipeline_->launch(function, static_cast<std::uint32_t>(blocks), parameter_.data());
}

bool Runner::end_batch() {
  pipeline_->download(std::as_writable_bytes(std::span(findings_)), call_.report);
  pipeline_->finish();
  std::memcpy(&report_, findings_.data(), sizeof report_);
  return report_.stopped == kUntouched;
}

// Stores.

bool Runner::store(Stretch batch) {
  call_.origin = batch.begin;
  if (job_.task().defer_faults()) {
    const std::size_t size = batch.size() * sizeof(kernels::DeferredFault);
    call_.deferred_faults = workspace(size);
    pipeline_->fill(call_.deferred_faults, 0xff, size);
  }
  if (!launch_elements(batch) || !end_batch()) return false;
  if (report_.deferred != kUntouched) add_deferred_faults(batch);
  const std::optional<std::int64_t> fault = fault_index();
  if (fault) add_fault(*fault);
  return !fault;
}

void Runner::add_deferred_faults(Stretch batch) {
  std::vector<kernels::DeferredFault> faults(batch.size());
  pipeline_->download(std::as_writable_bytes(std::span(faults)), call_.deferred_faults);
  pipeline_->finish();
  for (std::int64_t i = 0; i < batch.size(); ++i) {
    if (faults[i].position < 0) continue;
    job_.add_fault(batch.begin + i, faults[i].position, faults[i].detail);
  }
}

// Reductions.

bool Runner::reduce(Stretch batch) {
  // Each pass puts its nodes after those of the pass before, and the last puts one in the top slot.
  int level = executable_.layout.block_level;
  std::int64_t all_nodes = 0;
  for (int each = level; nodes_over(batch, each) > 1; each += kMergeLevels) {
    all_nodes += nodes_over(batch, each);
  }
  DeviceAddress unused = workspace(all_nodes * node_bytes());
  const auto room_for = [&](std::int64_t nodes) {
    return nodes == 1 ? slot_address(kTopSlot)
                      : std::exchange(unused, unused + nodes * node_bytes());
  };

  call_.origin = round_down(batch.begin, level);
  call_.block_nodes = room_for(nodes_over(batch, level));
  if (!launch_elements(batch)) return false;
  for (; nodes_over(batch, level) > 1; level += kMergeLevels) {
    const std::int64_t blocks = nodes_over(batch, level + kMergeLevels);
    launch_merge(std::exchange(call_.block_nodes, room_for(blocks)), level, blocks);
  }
  if (!end_batch()) return false;

  const std::optional<std::int64_t> fault = fault_index();
  if (fault) add_fault(*fault);
  add_nodes(batch, level, fault.value_or(batch.end));
  return !fault;
}

// The batch's largest whole nodes are its fringe, or else its top node. Those to the left of a
// fault are still needed: with earlier ones, they may fault further left.
void Runner::add_nodes(Stretch batch, int top_level, std::int64_t sound_end) {
  const std::int64_t array_size = job_.task().array_size();
  const std::vector<std::int64_t> findings = findings_;  // `combine` replaces them
  schedule::NodeStack nodes = job_.new_node_stack();
  for (std::int64_t begin = batch.begin; begin < batch.end;) {
    const auto size_at = [&](int level) {
      return std::min(std::int64_t{1} << level, array_size - begin);
    };
    int level = std::min(top_level, std::countr_zero(static_cast<std::uint64_t>(begin)));
    while (size_at(level) > batch.end - begin) --level;
    const std::int64_t size = size_at(level);
    if (begin + size > sound_end) break;

    const std::int64_t slot = level == top_level ? kTopSlot : kernels::fringe_slot(begin, level);
    // The tree has no level above the one that covers the array.
    level = std::min(level, 64 - std::countl_zero(static_cast<std::uint64_t>(array_size - 1)));
    if (!nodes.push(begin, level, &findings[kReportWords + slot * node_words_], combine_)) break;
    begin += size;
  }
  job_.add_nodes(std::move(nodes), combine_);
}

// Nodes from different batches meet here. They are merged as an array of two.
bool Runner::combine(std::int64_t* words, std::int64_t index) {
  const std::size_t columns = node_words_ - 1;
  std::vector<std::int64_t> pair(2 * node_words_, 1);
  std::copy_n(words, columns, pair.data());
  std::copy_n(words + columns, columns, pair.data() + node_words_);

  begin_batch({0, 2}, 2, index);
  pipeline_->upload(slot_address(kPairSlot), std::as_bytes(std::span(pair)));
  call_.block_nodes = slot_address(kTopSlot);
  launch_merge(slot_address(kPairSlot), 0, 1);
  if (!end_batch()) return false;
  if (fault_index()) {
    add_fault(index);
    return false;
  }
  std::copy_n(&findings_[kReportWords + kTopSlot * node_words_], columns, words);
  return true;
}

// Faults.

std::optional<std::int64_t> Runner::fault_index() const {
  if (report_.position == kUntouched) return std::nullopt;
  return call_.begin + static_cast<std::int64_t>(report_.position >> 32);
}

void Runner::add_fault(std::int64_t index) {
  const auto low_half = [](kernels::Atomic word) { return static_cast<std::uint32_t>(word); };
  const kernels::Atomic detail = report_.detail_high << 32 | low_half(report_.detail_low);
  job_.add_fault(index, low_half(report_.position), static_cast<std::int64_t>(detail));
}

// Memory.

bool Runner::inputs_are_aligned() const {
  for (int i = 0; i < job_.stage().inputs_size(); ++i) {
    const std::size_t entry = traits_of(job_.stage().inputs(i)).bytes;
    if ((columns_.input(i) + call_.origin * entry) % (executable_.layout.run * entry) != 0) {
      return false;
    }
  }
  return true;
}

DeviceAddress Runner::slot_address(std::int64_t slot) const {
  return call_.report + sizeof(kernels::Report) + slot * node_bytes();
}

DeviceAddress Runner::workspace(std::size_t size) {
  if (size > workspace_size_) {
    workspace_ = columns_.allocate(size)->address();
    workspace_size_ = size;
  }
  return workspace_;
}

}  // namespace pararuby::cuda
