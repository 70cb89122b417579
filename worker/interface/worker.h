#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "pararuby/v1/task.pb.h"
#include "support/call_context.h"
#include "support/memory/bytes.h"
#include "worker/interface/sealed_stage.h"

namespace pararuby {

namespace v1 {
class RawResult;
class RawTask;
}  // namespace v1

// Names the bytes of one column over one index range, within one Worker. Never 0.
using ChunkId = std::uint64_t;

// One client's view of something that holds chunks and runs tasks, in this process or across the
// network. Any thread may call it. Failures are thrown as Error.
class Worker {
 public:
  // Some bytes of a chunk that a worker holds.
  struct Slice {
    std::shared_ptr<Worker> holder;
    ChunkId chunk = 0;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  // HOST:PORT, or empty in this process.
  [[nodiscard]] virtual std::string address() const = 0;
  // Tells one daemon from another, by whatever addresses they go. Empty until it has answered.
  [[nodiscard]] virtual std::string instance() const { return ""; }
  // False from when a daemon fails to answer until it answers again, and once it is closed.
  [[nodiscard]] virtual bool is_in_reach() const { return true; }
  // Is stopped when a daemon next goes out of reach or turns out to have lost this client's chunks.
  [[nodiscard]] virtual std::stop_token contact() const { return {}; }

  // True from when a daemon says that it is shutting down until it is back, or until it has been
  // away for longer than a restart takes.
  [[nodiscard]] virtual bool is_draining() const { return false; }
  // A daemon that drains waits for `dismiss`, which says that this client can do without it.
  [[nodiscard]] virtual bool awaits_dismissal() const { return false; }
  virtual void dismiss(const CallContext& /*caller*/) {}

  // In this process, it has the GPUs only after `find_gpus` or a task for one, since looking for
  // them starts CUDA. A daemon looks as it starts.
  virtual v1::Description describe(const CallContext& caller) = 0;
  virtual void find_gpus(const CallContext& /*caller*/) {}

  // In this process, these two share the host's memory, and copy only what is on a GPU alone.
  virtual ChunkId store(Bytes bytes, const CallContext& caller) = 0;
  virtual Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
                      const CallContext& caller) = 0;

  // A new chunk with the bytes of all of these, in order.
  virtual ChunkId join(std::span<const ChunkId> chunks, const CallContext& caller) = 0;

  // A daemon makes a new chunk of the slices, and fetches by itself those that other daemons hold.
  // Gives 0 if it cannot reach one of them.
  virtual ChunkId gather(std::span<const Slice> /*slices*/, const CallContext& /*caller*/) {
    return 0;
  }

  // Whether a chunk in this process would be lost if a GPU failed.
  [[nodiscard]] virtual bool is_only_on_gpus(ChunkId /*chunk*/) const { return false; }
  // The size of its chunks, if it is in this process. Those on a GPU may come to the host any time.
  [[nodiscard]] virtual std::size_t held_bytes() const { return 0; }

  // Never waits for the network or a task, since Ruby's garbage collector calls it.
  virtual void release(ChunkId chunk) noexcept = 0;

  virtual v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                             const CallContext& caller) = 0;

  // Runs a user's own CUDA kernel. Its faults, and cancelling it, cost the worker nothing.
  virtual v1::RawResult run_raw(const v1::RawTask& task, const CallContext& caller) = 0;

  // The source that the worker generates for a stage, or the IR after each pass. It is a GPU's if
  // that is the device, and otherwise a CPU's.
  virtual std::string explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                              const CallContext& caller) = 0;

  // Gives up every chunk. Later calls throw kConnection, or kDataLost if they name a chunk.
  virtual void close() noexcept = 0;
};

}  // namespace pararuby
