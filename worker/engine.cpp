#include "worker/engine.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "pararuby/v1/raw.pb.h"
#include "worker/cpu/cpu_device.h"
#include "worker/cpu/thread_team.h"
#include "worker/cuda/gpus.h"
#include "worker/kernel_cache.h"
#include "worker/raw/runner.h"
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
  LocalEngine(std::vector<std::unique_ptr<Device>> cpus, const EngineOptions& options,
              std::filesystem::path cache_folder)
      : cpus_(std::move(cpus)), caches_(cpus_.size()), gpus_(options, std::move(cache_folder)) {}

  void require_gpus() override { gpus_.start({}); }
  std::shared_ptr<Worker> open_worker() override;

  // In a Description, the GPUs follow the CPUs.
  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& cpus() const { return cpus_; }
  cuda::Gpus& gpus() { return gpus_; }

  // The devices of a kind that the task may use, each with the stage's kernel. Verifies the stage.
  std::vector<Assignment> assign(v1::DeviceKind kind, const SealedStage& stage,
                                 const v1::Task& task, const Caller& caller,
                                 v1::TaskResult& report) {
    std::vector<Assignment> assignments;
    const auto add = [&](Device& device, KernelCache& cache, unsigned position, unsigned threads) {
      assignments.push_back(
          {&device, position, threads, kernel_for(device, cache, stage, caller, report)});
    };
    if (kind == v1::DEVICE_KIND_GPU) {
      auto position = static_cast<unsigned>(cpus_.size());
      for (const auto& gpu : gpus_.start(caller)) add(*gpu, gpu->kernels(), position++, 1);
    } else if (kind == v1::DEVICE_KIND_CPU) {
      unsigned spare = task.threads() == 0 ? std::numeric_limits<unsigned>::max() : task.threads();
      for (unsigned i = 0; i < cpus_.size() && spare > 0; ++i) {
        const unsigned threads = std::min(spare, cpus_[i]->description().threads());
        spare -= threads;
        add(*cpus_[i], caches_[i], i, threads);
      }
    } else {
      throw Error(ErrorKind::kInvalidRequest,
                  "invalid task: there is no device of kind " + std::to_string(kind));
    }
    return assignments;
  }

 private:
  static std::shared_ptr<const Kernel> kernel_for(Device& device, KernelCache& cache,
                                                  const SealedStage& stage, const Caller& caller,
                                                  v1::TaskResult& report) {
    std::shared_ptr<const Kernel> kernel = cache.find(stage);
    if (kernel) return kernel;
    caller.before_waiting();
    verify::verify_stage(stage.message());
    kernel = device.load(stage.message(), caller, report);
    cache.add(stage, kernel);
    return kernel;
  }

  std::vector<std::unique_ptr<Device>> cpus_;
  std::vector<KernelCache> caches_;
  cuda::Gpus gpus_;
};

class LocalWorker final : public Worker {
 public:
  explicit LocalWorker(std::shared_ptr<LocalEngine> engine) : engine_(std::move(engine)) {}

  [[nodiscard]] std::string address() const override { return ""; }

  v1::Description describe(const Caller& /*caller*/) override {
    chunks_.throw_if_closed();
    v1::Description description;
    for (const auto& cpu : engine_->cpus()) *description.add_devices() = cpu->description();
    for (const auto& gpu : engine_->gpus().found()) *description.add_devices() = gpu->description();
    description.set_memory_limit(memory_limit());
    description.set_memory_used(memory_used());
    return description;
  }

  void find_gpus(const Caller& caller) override {
    try {
      engine_->gpus().start(caller);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDevice) throw;
    }
  }

  ChunkId store(Bytes bytes, const Caller& /*caller*/) override { return add(std::move(bytes)); }

  Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size, const Caller& caller) override {
    const std::shared_ptr<store::Chunk> found = chunks_.find(chunk);
    if (offset > found->size() || size > found->size() - offset) {
      throw Error(ErrorKind::kInvalidRequest,
                  "cannot fetch " + std::to_string(size) + " bytes from offset " +
                      std::to_string(offset) + " of a chunk of " + std::to_string(found->size()));
    }
    return found->read(offset, size, caller);
  }

  ChunkId join(std::span<const ChunkId> chunks, const Caller& caller) override {
    if (chunks.size() == 1) return chunks_.add(chunks_.find(chunks.front()));
    std::vector<Bytes> parts;
    std::size_t size = 0;
    for (const ChunkId chunk : chunks) {
      size += parts.emplace_back(chunks_.find(chunk)->read(caller)).size;
    }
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
    return add(std::move(joined));
  }

  void release(ChunkId chunk) noexcept override { chunks_.remove(chunk); }

  v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                     const Caller& caller) override {
    if (task.device() != v1::DEVICE_KIND_UNSPECIFIED) {
      return run_on(task.device(), stage, task, caller);
    }
    if (inputs_are_on_gpus(task)) {
      try {
        return run_on(v1::DEVICE_KIND_GPU, stage, task, caller);
      } catch (const Error& error) {
        // Nobody asked for a GPU, so what it cannot do is no reason to fail.
        if (error.kind() != ErrorKind::kDevice && error.kind() != ErrorKind::kOutOfMemory) throw;
      }
    }
    return run_on(v1::DEVICE_KIND_CPU, stage, task, caller);
  }

  v1::RawResult run_raw(const v1::RawTask& task, const Caller& caller) override {
    std::vector<raw::Gpu> gpus;
    auto position = static_cast<std::uint32_t>(engine_->cpus().size());
    for (const auto& gpu : engine_->gpus().start(caller)) {
      gpus.push_back({gpu->ordinal(), position++, gpu->budget()});
    }
    return raw_runner_.run(task, gpus, engine_->gpus().environment(), caller);
  }

  std::string explain(const SealedStage& stage, v1::DeviceKind device,
                      const Caller& caller) override {
    chunks_.throw_if_closed();
    caller.before_waiting();
    verify::verify_stage(stage.message());
    if (device == v1::DEVICE_KIND_GPU)
      return engine_->gpus().start(caller)[0]->source(stage.message());
    return engine_->cpus().front()->source(stage.message());
  }

  void close() noexcept override {
    raw_runner_.close();
    chunks_.close();
  }

 private:
  ChunkId add(Bytes bytes) { return chunks_.add(std::make_shared<store::Chunk>(std::move(bytes))); }

  // Tables count only for a stage that has no inputs.
  bool inputs_are_on_gpus(const v1::Task& task) {
    if (engine_->gpus().found().empty()) return false;
    const auto is_there = [&](ChunkId id) {
      const std::shared_ptr<store::Chunk> chunk = chunks_.find(id);
      return !chunk->cover(0, chunk->size()).empty();
    };
    if (task.inputs().empty()) {
      return !task.tables().empty() &&
             std::all_of(task.tables().begin(), task.tables().end(), is_there);
    }
    return std::all_of(task.inputs().begin(), task.inputs().end(),
                       [&](const v1::Task::Input& input) { return is_there(input.chunk()); });
  }

  v1::TaskResult run_on(v1::DeviceKind kind, const SealedStage& stage, const v1::Task& task,
                        Caller caller) {
    const auto arrival = schedule::Clock::now();
    store::Chunks inputs;
    store::Chunks tables;
    for (const auto& input : task.inputs()) inputs.push_back(chunks_.find(input.chunk()));
    for (const ChunkId table : task.tables()) tables.push_back(chunks_.find(table));
    chunks_.throw_if_closed();
    caller.throw_if_stopped();

    v1::TaskResult result;
    const std::vector<Assignment> assignments = engine_->assign(kind, stage, task, caller, result);
    verify::verify_task(stage.message(), task, inputs, tables);
    if (!assignments.front().kernel->is_quick(task.end() - task.begin())) caller.before_waiting();

    std::atomic<std::uint64_t> bytes_moved = 0;
    caller.bytes_moved = &bytes_moved;
    schedule::Job job(stage.message(), task, std::move(inputs), std::move(tables), caller,
                      kind == v1::DEVICE_KIND_CPU);
    {
      const std::stop_callback on_stop(caller.stop, [&] { job.cancel(); });
      schedule::dispatch(job, assignments, arrival, result);
    }
    job.finish(result);
    result.set_bytes_moved(bytes_moved);
    if (!result.has_fault()) {
      for (const auto& output : job.output_chunks()) result.add_chunks(chunks_.add(output));
      if (job.fault_column().size > 0) result.set_fault_chunk(add(job.fault_column()));
    }
    return result;
  }

  std::shared_ptr<LocalEngine> engine_;
  store::ChunkStore chunks_;
  raw::Runner raw_runner_{*this};
};

std::shared_ptr<Worker> LocalEngine::open_worker() {
  return std::make_shared<LocalWorker>(shared_from_this());
}

}  // namespace

std::shared_ptr<Engine> create_engine(std::vector<std::unique_ptr<Device>> devices) {
  if (devices.empty()) throw Error(ErrorKind::kArgument, "an engine needs at least one device");
  const EngineOptions no_gpus{.gpus = std::vector<unsigned>{}};
  return std::make_shared<LocalEngine>(std::move(devices), no_gpus, "");
}

std::shared_ptr<Engine> Engine::create(const EngineOptions& options) {
  const auto builder = std::make_shared<cpu::Builder>(cpu::Settings::from_environment());
  std::vector<std::unique_ptr<Device>> devices;
  for (const unsigned threads : options.cpu_threads) {
    devices.push_back(cpu::create_device(threads, builder));
  }
  if (devices.empty()) throw Error(ErrorKind::kArgument, "an engine needs at least one device");
  return std::make_shared<LocalEngine>(std::move(devices), options,
                                       builder->settings().cache_folder());
}

void prepare_engines_for_fork() { cpu::pause_threads(); }

void resume_engines_after_fork(bool in_child) { cpu::resume_threads(in_child); }

}  // namespace pararuby
