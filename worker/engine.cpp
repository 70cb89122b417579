#include "worker/engine.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "worker/cpu/cpu_device.h"
#include "worker/cpu/thread_team.h"
#include "worker/kernel_cache.h"
#include "worker/schedule/dispatch.h"
#include "worker/store/chunk_store.h"
#include "worker/verify/verify.h"

namespace pararuby {
namespace {

using schedule::Assignment;

constexpr std::size_t kLongestQuickCopy = std::size_t{1} << 20;
constexpr std::size_t kCopiedBetweenPolls = std::size_t{64} << 20;

class LocalEngine final : public Engine, public std::enable_shared_from_this<LocalEngine> {
 public:
  explicit LocalEngine(std::vector<std::unique_ptr<Device>> devices)
      : devices_(std::move(devices)), caches_(devices_.size()) {}

  std::shared_ptr<Worker> open_worker() override;

  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& devices() const { return devices_; }

  // The devices that the task may use, each with the stage's kernel. Verifies the stage.
  std::vector<Assignment> assign(const SealedStage& stage, const v1::Task& task,
                                 const Caller& caller, v1::TaskResult& report) {
    std::vector<Assignment> assignments;
    unsigned spare_threads =
        task.threads() == 0 ? std::numeric_limits<unsigned>::max() : task.threads();
    for (unsigned i = 0; i < devices_.size(); ++i) {
      const v1::DeviceDescription& device = devices_[i]->description();
      if (task.device() != v1::DEVICE_KIND_UNSPECIFIED && task.device() != device.kind()) continue;
      unsigned threads = 1;
      if (device.kind() == v1::DEVICE_KIND_CPU) {
        threads = std::min(spare_threads, device.threads());
        spare_threads -= threads;
      }
      if (threads > 0) assignments.push_back({i, threads, kernel_for(i, stage, caller, report)});
    }
    if (!assignments.empty()) return assignments;
    if (task.device() != v1::DEVICE_KIND_GPU) {
      throw Error(ErrorKind::kInvalidRequest,
                  "invalid task: there is no device of kind " + std::to_string(task.device()));
    }
    throw Error(ErrorKind::kDevice, "there is no GPU to run on: this build has no CUDA back end");
  }

 private:
  std::shared_ptr<const Kernel> kernel_for(unsigned device, const SealedStage& stage,
                                           const Caller& caller, v1::TaskResult& report) {
    std::shared_ptr<const Kernel> kernel = caches_[device].find(stage);
    if (kernel) return kernel;
    caller.before_waiting();
    verify::verify_stage(stage.message());
    kernel = devices_[device]->load(stage.message(), caller, report);
    caches_[device].add(stage, kernel);
    return kernel;
  }

  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<KernelCache> caches_;
};

class LocalWorker final : public Worker {
 public:
  explicit LocalWorker(std::shared_ptr<LocalEngine> engine) : engine_(std::move(engine)) {}

  [[nodiscard]] std::string address() const override { return ""; }

  v1::Description describe(const Caller& /*caller*/) override {
    chunks_.throw_if_closed();
    v1::Description description;
    for (const auto& device : engine_->devices())
      *description.add_devices() = device->description();
    description.set_memory_limit(memory_limit());
    description.set_memory_used(memory_used());
    return description;
  }

  ChunkId store(Bytes bytes, const Caller& /*caller*/) override {
    return chunks_.add(std::move(bytes));
  }

  Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
              const Caller& /*caller*/) override {
    const Bytes bytes = chunks_.find(chunk);
    if (offset > bytes.size || size > bytes.size - offset) {
      throw Error(ErrorKind::kInvalidRequest, "cannot fetch " + std::to_string(size) +
                                                  " bytes from offset " + std::to_string(offset) +
                                                  " of a chunk of " + std::to_string(bytes.size));
    }
    return bytes.slice(offset, size);
  }

  ChunkId join(std::span<const ChunkId> chunks, const Caller& caller) override {
    std::vector<Bytes> parts;
    std::size_t size = 0;
    for (const ChunkId chunk : chunks) size += parts.emplace_back(chunks_.find(chunk)).size;
    if (parts.size() == 1) return chunks_.add(parts.front());
    if (size > kLongestQuickCopy) caller.before_waiting();

    Bytes joined = allocate_bytes(size);
    std::byte* next = joined.data.get();
    for (const Bytes& part : parts) {
      for (std::size_t done = 0; done < part.size; done += kCopiedBetweenPolls) {
        caller.throw_if_stopped();
        next = std::copy_n(part.data.get() + done, std::min(kCopiedBetweenPolls, part.size - done),
                           next);
      }
    }
    return chunks_.add(std::move(joined));
  }

  void release(ChunkId chunk) noexcept override { chunks_.remove(chunk); }

  v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                     const Caller& caller) override {
    const auto arrival = schedule::Clock::now();
    std::vector<Bytes> inputs;
    std::vector<Bytes> tables;
    for (const v1::Task::Input& input : task.inputs())
      inputs.push_back(chunks_.find(input.chunk()));
    for (const ChunkId table : task.tables()) tables.push_back(chunks_.find(table));
    chunks_.throw_if_closed();
    caller.throw_if_stopped();

    v1::TaskResult result;
    const std::vector<Assignment> assignments = engine_->assign(stage, task, caller, result);
    verify::verify_task(stage.message(), task, inputs, tables);
    if (!assignments.front().kernel->is_quick(task.end() - task.begin())) caller.before_waiting();

    schedule::Job job(stage.message(), task, std::move(inputs), std::move(tables), caller.may_wait);
    {
      const std::stop_callback on_stop(caller.stop, [&] { job.cancel(); });
      schedule::dispatch(job, assignments, arrival, result);
    }
    job.finish(result);
    if (!result.has_fault()) {
      for (const Bytes& output : job.outputs()) result.add_chunks(chunks_.add(output));
      if (job.fault_column().size > 0) result.set_fault_chunk(chunks_.add(job.fault_column()));
    }
    return result;
  }

  std::string explain(const SealedStage& stage, const Caller& caller) override {
    chunks_.throw_if_closed();
    caller.before_waiting();
    verify::verify_stage(stage.message());
    return engine_->devices().front()->source(stage.message());
  }

  void close() noexcept override { chunks_.close(); }

 private:
  std::shared_ptr<LocalEngine> engine_;
  store::ChunkStore chunks_;
};

std::shared_ptr<Worker> LocalEngine::open_worker() {
  return std::make_shared<LocalWorker>(shared_from_this());
}

}  // namespace

std::shared_ptr<Engine> create_engine(std::vector<std::unique_ptr<Device>> devices) {
  if (devices.empty()) throw Error(ErrorKind::kArgument, "an engine needs at least one device");
  return std::make_shared<LocalEngine>(std::move(devices));
}

std::shared_ptr<Engine> Engine::create(const EngineOptions& options) {
  const auto builder = std::make_shared<cpu::Builder>(cpu::Settings::from_environment());
  std::vector<std::unique_ptr<Device>> devices;
  for (const unsigned threads : options.cpu_threads) {
    devices.push_back(cpu::create_device(threads, builder));
  }
  return create_engine(std::move(devices));
}

void prepare_engines_for_fork() { cpu::pause_threads(); }

void resume_engines_after_fork(bool in_child) { cpu::resume_threads(in_child); }

}  // namespace pararuby
