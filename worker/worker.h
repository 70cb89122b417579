#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "pararuby/v1/task.pb.h"
#include "worker/caller.h"
#include "worker/sealed_stage.h"
#include "worker/store/bytes.h"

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
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  // HOST:PORT, or empty in this process.
  [[nodiscard]] virtual std::string address() const = 0;
  // In this process, it has the GPUs only after `find_gpus` or a task for one, since looking for
  // them starts CUDA. A daemon looks as it starts.
  virtual v1::Description describe(const Caller& caller) = 0;
  virtual void find_gpus(const Caller& /*caller*/) {}

  // In this process, these two share the host's memory, and copy only what is on a GPU alone.
  virtual ChunkId store(Bytes bytes, const Caller& caller) = 0;
  virtual Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
                      const Caller& caller) = 0;

  // A new chunk with the bytes of all of these, in order.
  virtual ChunkId join(std::span<const ChunkId> chunks, const Caller& caller) = 0;

  // Never waits for the network or a task, since Ruby's garbage collector calls it.
  virtual void release(ChunkId chunk) noexcept = 0;

  virtual v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                             const Caller& caller) = 0;

  // Runs a user's own CUDA kernel. Its faults, and cancelling it, cost the worker nothing.
  virtual v1::RawResult run_raw(const v1::RawTask& task, const Caller& caller) = 0;

  // The source that the worker generates for a stage: a GPU's if that is the device, or else a
  // CPU's.
  virtual std::string explain(const SealedStage& stage, v1::DeviceKind device,
                              const Caller& caller) = 0;

  // Gives up every chunk. Later calls throw kConnection, or kDataLost if they name a chunk.
  virtual void close() noexcept = 0;
};

}  // namespace pararuby
