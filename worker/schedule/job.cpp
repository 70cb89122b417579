#include "worker/schedule/job.h"

#include <cstring>
#include <string>
#include <utility>

#include "proto/dtypes.h"
#include "worker/error.h"

namespace pararuby::schedule {
namespace {

std::size_t column_size(const v1::Task& task, v1::Dtype dtype) {
  const std::int64_t count = task.end() - task.begin();
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, traits_of(dtype).bytes, &size)) {
    throw Error(ErrorKind::kOutOfMemory, "cannot allocate " + std::to_string(count) + " elements");
  }
  return size;
}

v1::FaultKind kind_of_fault(const v1::Instruction& instruction) {
  switch (instruction.opcode()) {
    case v1::OPCODE_CHECK:
    case v1::OPCODE_FAIL:
      return static_cast<v1::FaultKind>(instruction.immediate());
    case v1::OPCODE_WRAP_INDEX:
    case v1::OPCODE_LOAD:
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

Job::Job(const v1::Stage& stage, const v1::Task& task, store::Chunks inputs, store::Chunks tables,
         const Caller& caller, bool on_host)
    : stage_(stage),
      task_(task),
      caller_(caller),
      input_chunks_(std::move(inputs)),
      table_chunks_(std::move(tables)) {
  if (on_host) {
    for (const auto& chunk : input_chunks_) inputs_.push_back(chunk->read(caller));
    for (const auto& chunk : table_chunks_) tables_.push_back(chunk->read(caller));
  }
  for (const int dtype : stage.store().outputs()) {
    const std::size_t size = column_size(task, static_cast<v1::Dtype>(dtype));
    output_chunks_.push_back(
        on_host || task.will_fetch()
            ? std::make_shared<store::Chunk>(outputs_.emplace_back(allocate_bytes(size)))
            : std::make_shared<store::Chunk>(size));
  }
}

std::size_t Job::input_offset(int column, std::int64_t index) const {
  const std::int64_t entry = index - task_.begin() + task_.inputs(column).offset();
  return entry * traits_of(stage_.inputs(column)).bytes;
}

std::size_t Job::output_offset(int column, std::int64_t index) const {
  return (index - task_.begin()) * traits_of(stage_.store().outputs(column)).bytes;
}

const std::byte* Job::input(int column, std::int64_t index) const {
  return inputs_[column].data.get() + input_offset(column, index);
}

std::byte* Job::output(int column, std::int64_t index) const {
  return outputs_[column].data.get() + output_offset(column, index);
}

void Job::add_fault(std::int64_t index, std::int64_t position, std::int64_t detail) {
  const v1::Function& element = stage_.element();
  const auto number = static_cast<int>(position);
  const v1::Instruction& instruction =
      number < element.body_size() ? element.body(number)
                                   : stage_.reduce().combine().body(number - element.body_size());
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

void Job::lower_horizon(std::int64_t index) {
  const std::lock_guard lock(horizon_mutex_);
  if (index >= horizon_) return;
  horizon_ = index;
  for (std::int64_t* word : horizon_mirrors_) std::atomic_ref(*word).store(index);
}

void Job::defer(const v1::Fault& fault) {
  for (int column = 0; column < std::ssize(outputs_); ++column) {
    std::memset(output(column, fault.index()), 0, traits_of(stage_.store().outputs(column)).bytes);
  }
  const std::int64_t entry =
      fault.kind() == v1::FAULT_KIND_DEFERRED
          ? fault.detail()
          : static_cast<std::int64_t>(fault.site() & 0xffffffff) * 256 + fault.kind();

  const std::lock_guard lock(mutex_);
  if (fault_column_.size == 0) {
    fault_column_ = allocate_bytes(column_size(task_, v1::DTYPE_INT64));
    std::memset(fault_column_.data.get(), 0, fault_column_.size);
  }
  std::memcpy(fault_column_.data.get() + (fault.index() - task_.begin()) * sizeof entry, &entry,
              sizeof entry);
}

NodeStack Job::new_node_stack() const {
  return {stage_.element().results_size(), task_.array_size()};
}

// A neighbour is taken out before it is joined, since `combine` is the user's and may be slow.
// What is left after a fault stays too: it may yet be part of a fault further left.
void Job::add_nodes(NodeStack nodes, const Combine& combine) {
  while (!nodes.empty()) {
    const Stretch covered = nodes.covered();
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

void Job::finish(v1::TaskResult& result) const {
  if (exception_) std::rethrow_exception(exception_);
  if (horizon_ < 0) throw Error(ErrorKind::kCancelled, "the work was cancelled");
  if (fault_) {
    *result.mutable_fault() = *fault_;
  } else if (!stacks_.empty()) {
    stacks_.begin()->second.copy_to(*result.mutable_nodes());
  }
}

}  // namespace pararuby::schedule
