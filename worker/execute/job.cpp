#include "worker/execute/job.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "ir/fault_entry.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/error.h"
#include "worker/execute/reads.h"

namespace pararuby::execute {
namespace {

std::size_t column_size(std::int64_t count, int dtype) {
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, entry_size(dtype), &size)) {
    throw Error(ErrorKind::kOutOfMemory, "cannot allocate " + std::to_string(count) + " elements");
  }
  return size;
}

void add_host_memory(const store::Chunks& chunks, SmallVector<Bytes>& memory) {
  for (const auto& chunk : chunks) memory.push_back(chunk->host_memory());
}

// What neither the host nor a device has.
std::vector<store::Range> holes_in(const store::Chunk& chunk) {
  // The pieces come first, since one that is evicted meanwhile is then on the host.
  store::ByteSet held;
  for (const store::Piece& piece : chunk.pieces_in({0, chunk.size()})) {
    held.add({piece.begin, piece.end});
  }
  for (const store::Range range : chunk.held_on_host({0, chunk.size()})) held.add(range);
  return held.gaps_in({0, chunk.size()});
}

const v1::Instruction& instruction_at(const v1::Stage& stage, std::int64_t position) {
  for (const v1::Function* function : functions_of(stage)) {
    if (position < function->body_size()) return function->body(static_cast<int>(position));
    position -= function->body_size();
  }
  throw Error(ErrorKind::kInternal, "a device blamed an instruction that the stage lacks");
}

v1::FaultKind kind_of_fault(const v1::Instruction& instruction) {
  switch (instruction.opcode()) {
    case v1::OPCODE_CHECK:
    case v1::OPCODE_FAIL:
      return static_cast<v1::FaultKind>(instruction.immediate());
    case v1::OPCODE_WRAP_INDEX:
    case v1::OPCODE_LOAD:
    case v1::OPCODE_WINDOW_LOAD:
    case v1::OPCODE_NEIGHBOUR:
    case v1::OPCODE_SCRATCH_LOAD:
    case v1::OPCODE_SCRATCH_STORE:
      return v1::FAULT_KIND_INDEX;
    default:
      return v1::FAULT_KIND_OVERFLOW;
  }
}

}  // namespace

Job::HorizonMirror::HorizonMirror(Job& job, std::int64_t& word) : job_(job), word_(word) {
  const std::lock_guard lock(job.horizon_mutex_);
  job.horizon_mirrors_.push_back(&word);
  std::atomic_ref(word).store(job.horizon_);
}

Job::HorizonMirror::~HorizonMirror() {
  const std::lock_guard lock(job_.horizon_mutex_);
  std::erase(job_.horizon_mirrors_, &word_);
}

Job::Job(const v1::Stage& stage, const v1::Task& task, Sources sources, const CallContext& caller)
    : stage_(stage),
      task_(task),
      caller_(caller),
      input_chunks_(std::move(sources.inputs)),
      table_chunks_(std::move(sources.tables)) {
  for (int i = 0; i < stage.windows_size(); ++i) {
    windows_.emplace_back(task.windows(i), stage.windows(i), std::move(sources.windows[i]));
  }
  if (stage.has_count()) {
    counts_ = allocate_bytes(column_size(task.bins(), v1::DTYPE_INT64));
    std::memset(counts_.data.get(), 0, counts_.size);
    output_chunks_.push_back(std::make_shared<store::Chunk>(counts_));
  } else if (!stage.has_select() && !task.only_nodes()) {
    for (const int dtype : outputs_of(stage)) {
      output_chunks_.push_back(
          std::make_shared<store::Chunk>(column_size(entries_of(stage, task), dtype)));
    }
  }
}

// Memory.

std::size_t Job::input_offset(int column, std::int64_t index) const {
  const std::int64_t entry = index - task_.begin() + task_.inputs(column).offset();
  return entry * traits_of(stage_.inputs(column)).bytes;
}

std::size_t Job::output_offset(int column, std::int64_t index) const {
  return (index - task_.begin()) * entry_size(outputs_of(stage_)[column]);
}

store::Range Job::input_range(int column, IndexRange indices) const {
  return {input_offset(column, indices.begin), input_offset(column, indices.end)};
}

store::Range Job::output_range(int column, IndexRange indices) const {
  if (stage_.has_fold()) return {0, output_chunks_[column]->size()};  // it runs in one piece
  return {output_offset(column, indices.begin), output_offset(column, indices.end)};
}

void Job::bring_inputs_to_host(IndexRange indices) {
  if (const std::lock_guard lock(mutex_); !uses_host_) {
    add_host_memory(input_chunks_, inputs_);
    add_host_memory(table_chunks_, tables_);
    if (!stage_.has_count()) add_host_memory(output_chunks_, outputs_);
    uses_host_ = true;
  }
  for (const auto& table : table_chunks_) table->bring_to_host({0, table->size()}, caller_);
  if (indices.empty()) return;
  for (int i = 0; i < std::ssize(input_chunks_); ++i) {
    input_chunks_[i]->bring_to_host(input_range(i, indices), caller_);
  }
  for (const Window& window : windows_) {
    const Window::Entries entries = window.entries_for(indices, caller_);
    entries.chunk->bring_to_host({entries.begin, entries.end}, caller_);
  }
}

void Job::mark_outputs_on_host(IndexRange indices) {
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    output_chunks_[i]->mark_on_host(output_range(i, indices));
  }
}

const std::byte* Job::input(int column, std::int64_t index) const {
  return inputs_[column].data.get() + input_offset(column, index);
}

std::byte* Job::output(int column, std::int64_t index) const {
  return outputs_[column].data.get() + output_offset(column, index);
}

void Job::add_selected(IndexRange indices, store::Chunks outputs) {
  if (indices.empty()) return;
  const std::lock_guard lock(mutex_);
  selected_.emplace(indices.begin, Selected{indices.end, std::move(outputs)});
}

std::span<std::int64_t> Job::counts() const {
  return {reinterpret_cast<std::int64_t*>(counts_.data.get()), counts_.size / sizeof(std::int64_t)};
}

// Faults.

void Job::add_fault(std::int64_t index, std::int64_t position, std::int64_t detail) {
  const v1::Instruction& instruction = instruction_at(stage_, position);
  v1::Fault fault;
  fault.set_kind(kind_of_fault(instruction));
  fault.set_index(index);
  fault.set_site(instruction.site());
  fault.set_detail(detail);
  if (task_.defer_faults()) return defer(fault);

  const std::lock_guard lock(mutex_);
  if (fault_ && fault_->index() <= index) return;
  fault_ = std::move(fault);
  lower_horizon(index);
}

void Job::throw_if_cancelled() const {
  if (!wants(0)) throw Error(ErrorKind::kCancelled, "the work was cancelled");
}

void Job::lower_horizon(std::int64_t index) {
  const std::lock_guard lock(horizon_mutex_);
  if (index >= horizon_) return;
  horizon_ = index;
  for (std::int64_t* word : horizon_mirrors_) std::atomic_ref(*word).store(index);
}

void Job::defer(const v1::Fault& fault) {
  const std::int64_t entry =
      fault.kind() == v1::FAULT_KIND_DEFERRED
          ? fault.detail()
          : FaultEntry{static_cast<std::uint32_t>(fault.site()), fault.kind()}.word();

  const std::lock_guard lock(mutex_);
  // A GPU has zeroed its own.
  for (int column = 0; column < std::ssize(outputs_); ++column) {
    std::memset(output(column, fault.index()), 0, traits_of(stage_.store().outputs(column)).bytes);
  }
  if (fault_column_.size == 0) {
    fault_column_ = allocate_bytes(column_size(indices().size(), v1::DTYPE_INT64));
    std::memset(fault_column_.data.get(), 0, fault_column_.size);
  }
  std::memcpy(fault_column_.data.get() + (fault.index() - task_.begin()) * sizeof entry, &entry,
              sizeof entry);
}

// Nodes.

NodeStack Job::new_node_stack() const {
  const int columns = stage_.element().results_size();
  return stage_.has_scan() ? NodeStack::for_scan(columns) : NodeStack(columns, task_.array_size());
}

// A neighbour is taken out before it is joined, since `combine` is the user's and may be slow.
// What is left after a fault stays too: it may yet be part of a fault further left.
void Job::add_nodes(NodeStack nodes, const Combine& combine) {
  while (!nodes.empty()) {
    const IndexRange covered = nodes.covered();
    std::unique_lock lock(mutex_);
    const auto after = stacks_.lower_bound(covered.begin);
    if (after != stacks_.begin() && std::prev(after)->second.covered().end == covered.begin) {
      NodeStack earlier = std::move(stacks_.extract(std::prev(after)).mapped());
      lock.unlock();
      earlier.append(nodes, combine);
      nodes = std::move(earlier);
    } else if (after != stacks_.end() && after->first == covered.end) {
      const NodeStack later = std::move(stacks_.extract(after).mapped());
      lock.unlock();
      nodes.append(later, combine);
    } else {
      stacks_.emplace(covered.begin, std::move(nodes));
      return;
    }
  }
}

// The outcome.

// Work that is done again would otherwise count twice.
void Job::note_progress(std::int64_t elements) {
  if (caller_.elements_done == nullptr) return;
  const std::int64_t size = indices().size();
  std::int64_t before = progress_;
  while (!progress_.compare_exchange_weak(before, before + std::min(elements, size - before))) {
  }
  *caller_.elements_done += std::min(elements, size - before);
}

void Job::drop_outputs_on(const Device& device) {
  for (const auto& chunk : output_chunks_) chunk->drop_pieces(device);
  std::erase_if(selected_, [&](const auto& entry) {
    const store::Chunks& outputs = entry.second.outputs;
    for (const auto& chunk : outputs) chunk->drop_pieces(device);
    return std::ranges::any_of(outputs,
                               [](const auto& chunk) { return !holes_in(*chunk).empty(); });
  });
}

std::vector<IndexRange> Job::missing() const {
  const IndexRange whole = indices();
  IndexSet done;
  if (stage_.has_reduce()) {
    for (const auto& [begin, nodes] : stacks_) done.add(nodes.covered());
  } else if (stage_.has_select()) {
    for (const auto& [begin, part] : selected_) done.add({begin, part.end});
  } else {
    done.add(whole);
    for (int i = 0; i < std::ssize(output_chunks_); ++i) {
      const auto index_at = [&](std::size_t byte) {
        return whole.begin + static_cast<std::int64_t>(byte / entry_size(outputs_of(stage_)[i]));
      };
      for (const store::Range hole : holes_in(*output_chunks_[i])) {
        done.remove({index_at(hole.begin), index_at(hole.end)});
      }
    }
  }
  return done.gaps_in(whole);
}

void Job::replace_outputs(const std::vector<Bytes>& columns) {
  output_chunks_.clear();
  for (const Bytes& column : columns) {
    output_chunks_.push_back(std::make_shared<store::Chunk>(column));
  }
  outputs_.assign(columns.begin(), columns.end());
}

void Job::finish(v1::TaskResult& result) {
  if (exception_) std::rethrow_exception(exception_);
  throw_if_cancelled();
  if (fault_) {
    *result.mutable_fault() = *fault_;
    return;
  }
  if (stage_.has_select()) join_selected(result);
  if (!stacks_.empty()) stacks_.begin()->second.copy_to(*result.mutable_nodes());
  note_progress(indices().size());
}

void Job::join_selected(v1::TaskResult& result) {
  const Dtypes& dtypes = stage_.select().outputs();
  for (int i = 0; i < dtypes.size(); ++i) {
    store::Chunks parts;
    for (auto& [begin, part] : selected_) {
      if (part.outputs[i]->size() > 0) parts.push_back(std::move(part.outputs[i]));
    }
    output_chunks_.push_back(store::Chunk::concatenate(std::move(parts), caller_));
    result.set_selected(
        static_cast<std::int64_t>(output_chunks_.back()->size() / entry_size(dtypes[i])));
  }
}

}  // namespace pararuby::execute
