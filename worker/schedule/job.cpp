#include "worker/schedule/job.h"

#include <cstring>
#include <string>
#include <utility>

#include "proto/dtypes.h"
#include "worker/error.h"

namespace pararuby::schedule {
namespace {

Bytes allocate_column(const v1::Task& task, v1::Dtype dtype) {
  const std::int64_t count = task.end() - task.begin();
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, traits_of(dtype).bytes, &size)) {
    throw Error(ErrorKind::kOutOfMemory, "cannot allocate " + std::to_string(count) + " elements");
  }
  return allocate_bytes(size);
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

Job::Job(const v1::Stage& stage, const v1::Task& task, std::vector<Bytes> inputs,
         std::vector<Bytes> tables, bool may_wait)
    : stage_(stage),
      task_(task),
      inputs_(std::move(inputs)),
      tables_(std::move(tables)),
      may_wait_(may_wait) {
  for (const int dtype : stage.store().outputs()) {
    outputs_.push_back(allocate_column(task, static_cast<v1::Dtype>(dtype)));
  }
}

const std::byte* Job::input(int column, std::int64_t index) const {
  const std::int64_t entry = index - task_.begin() + task_.inputs(column).offset();
  return inputs_[column].data.get() + entry * traits_of(stage_.inputs(column)).bytes;
}

std::byte* Job::output(int column, std::int64_t index) const {
  const std::size_t bytes = traits_of(stage_.store().outputs(column)).bytes;
  return outputs_[column].data.get() + (index - task_.begin()) * bytes;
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
  std::int64_t horizon = horizon_;
  while (index < horizon && !horizon_.compare_exchange_weak(horizon, index)) {
  }
}

void Job::defer(const v1::Fault& fault) {
  for (int column = 0; column < stage_.store().outputs_size(); ++column) {
    std::memset(output(column, fault.index()), 0, traits_of(stage_.store().outputs(column)).bytes);
  }
  const std::int64_t entry =
      fault.kind() == v1::FAULT_KIND_DEFERRED
          ? fault.detail()
          : static_cast<std::int64_t>(fault.site() & 0xffffffff) * 256 + fault.kind();

  const std::lock_guard lock(mutex_);
  if (fault_column_.size == 0) {
    fault_column_ = allocate_column(task_, v1::DTYPE_INT64);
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
