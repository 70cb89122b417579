#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "pararuby/v1/task.pb.h"
#include "worker/execute/node_stack.h"
#include "worker/execute/window.h"
#include "worker/store/chunk.h"

namespace pararuby::execute {

// A verified task while it runs: its memory, and what devices have found so far. They work on it
// from many threads and in any order, and the outcome is that of one thread going left to right.
class Job {
 public:
  // Keeps a word of someone else's memory equal to the horizon, for a device that can read only
  // that.
  class HorizonMirror {
   public:
    HorizonMirror(Job& job, std::int64_t& word);
    HorizonMirror(const HorizonMirror&) = delete;
    HorizonMirror& operator=(const HorizonMirror&) = delete;
    ~HorizonMirror();

   private:
    Job& job_;
    std::int64_t& word_;
  };

  // The chunks that a task names.
  struct Sources {
    store::Chunks inputs;
    store::Chunks tables;
    SmallVector<store::Chunks, 2> windows;  // the parts of each
  };

  Job(const v1::Stage& stage, const v1::Task& task, Sources sources, const CallContext& caller);

  [[nodiscard]] const v1::Stage& stage() const { return stage_; }
  [[nodiscard]] const v1::Task& task() const { return task_; }
  [[nodiscard]] IndexRange indices() const { return {task_.begin(), task_.end()}; }
  // If not, a device throws WouldWait when loops run long.
  [[nodiscard]] bool may_wait() const { return caller_.may_wait; }
  [[nodiscard]] const CallContext& caller() const { return caller_; }

  [[nodiscard]] const store::Chunks& input_chunks() const { return input_chunks_; }
  [[nodiscard]] const store::Chunks& table_chunks() const { return table_chunks_; }
  // A select has none until `finish`, and nor has a scan that makes only nodes.
  [[nodiscard]] const store::Chunks& output_chunks() const { return output_chunks_; }
  // Where an element's entry is in its chunk, in bytes.
  [[nodiscard]] std::size_t input_offset(int column, std::int64_t index) const;
  [[nodiscard]] std::size_t output_offset(int column, std::int64_t index) const;
  [[nodiscard]] store::Range input_range(int column, IndexRange indices) const;
  [[nodiscard]] store::Range output_range(int column, IndexRange indices) const;

  // The scheduler calls these before and after the CPU runs a range, which may be empty.
  void bring_inputs_to_host(IndexRange indices);
  void mark_outputs_on_host(IndexRange indices);

  // For the CPU: an element's entry in a column, and whole columns. Only a store, a scan and a
  // fold have outputs here.
  [[nodiscard]] const std::byte* input(int column, std::int64_t index) const;
  [[nodiscard]] std::byte* output(int column, std::int64_t index) const;
  [[nodiscard]] std::span<const Bytes> tables() const { return tables_; }
  [[nodiscard]] std::span<const Bytes> outputs() const { return outputs_; }

  [[nodiscard]] std::span<const Window> windows() const { return windows_; }

  // For a select: the kept entries of a range, as one chunk per output, on the host or a device.
  // A device may hand a range over in several consecutive parts, in any order.
  void add_selected(IndexRange indices, store::Chunks outputs);
  // For a count: the bins, which start at 0. Devices add to them atomically. One that can fail adds
  // nothing until its whole range is done.
  [[nodiscard]] std::span<std::int64_t> counts() const;

  // Work that begins above the horizon can no longer change the outcome.
  [[nodiscard]] const std::atomic<std::int64_t>& horizon() const { return horizon_; }
  [[nodiscard]] bool wants(std::int64_t index) const { return index <= horizon_; }
  // False after a fault or a cancellation.
  [[nodiscard]] bool wants_all() const { return wants(task_.end()); }
  void throw_if_cancelled() const;

  // `position` counts the instructions of the stage's functions_of.
  void add_fault(std::int64_t index, std::int64_t position, std::int64_t detail);

  [[nodiscard]] NodeStack new_node_stack() const;
  void add_nodes(NodeStack nodes, const Combine& combine);

  // Elements that are finished, for whoever is watching. A device says so after each tile or batch.
  void note_progress(std::int64_t elements);

  // These three are for when no device is at work.
  void drop_outputs_on(const Device& device);
  // The elements that have no outputs, or for a reduction no nodes. Not for a count.
  [[nodiscard]] std::vector<IndexRange> missing() const;
  void replace_outputs(const std::vector<Bytes>& columns);

  void cancel() { lower_horizon(-1); }

  // Runs part of the job. If that throws, the job is cancelled and keeps the exception.
  template <class Work>
  void attempt(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!exception_) exception_ = std::current_exception();
      cancel();
    }
  }

  // For when all devices have returned. Writes the fault, the nodes or how many were selected, or
  // throws what was kept.
  void finish(v1::TaskResult& result);
  [[nodiscard]] const Bytes& fault_column() const { return fault_column_; }

 private:
  struct Selected {
    std::int64_t end;
    store::Chunks outputs;
  };

  void defer(const v1::Fault& fault);
  void join_selected(v1::TaskResult& result);
  void lower_horizon(std::int64_t index);

  const v1::Stage& stage_;
  const v1::Task& task_;
  const CallContext& caller_;
  store::Chunks input_chunks_;
  store::Chunks table_chunks_;
  store::Chunks output_chunks_;
  SmallVector<Window, 2> windows_;
  SmallVector<Bytes> inputs_;
  SmallVector<Bytes> tables_;
  SmallVector<Bytes> outputs_;
  Bytes counts_;
  std::atomic<std::int64_t> progress_ = 0;

  std::mutex horizon_mutex_;  // taken after the other
  std::vector<std::int64_t*> horizon_mirrors_;
  std::atomic<std::int64_t> horizon_ = std::numeric_limits<std::int64_t>::max();

  std::mutex mutex_;
  bool uses_host_ = false;
  std::map<std::int64_t, Selected> selected_;  // by where they begin
  std::optional<v1::Fault> fault_;
  Bytes fault_column_;
  std::map<std::int64_t, NodeStack> stacks_;  // by where they begin; no two are adjacent
  std::exception_ptr exception_;
};

}  // namespace pararuby::execute
