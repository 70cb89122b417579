#include "worker/interface/engine.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "ir/verify.h"
#include "pararuby/v1/raw.pb.h"
#include "support/background.h"
#include "support/memory/copy.h"
#include "support/thread_team.h"
#include "worker/cpu/cpu_device.h"
#include "worker/cuda/gpus.h"
#include "worker/cuda/standby_gpus.h"
#include "worker/execute/dispatch.h"
#include "worker/execute/kernel_cache.h"
#include "worker/execute/verify_task.h"
#include "worker/linalg/host_kernel.h"
#include "worker/linalg/solve.h"
#include "worker/raw/helper_runner.h"
#include "worker/sort/sort.h"
#include "worker/store/chunk_store.h"

namespace pararuby {
namespace {

using execute::Assignments;

constexpr std::size_t kLongestQuickCopy = std::size_t{1} << 20;

// How long a thread that may not wait is kept. Longer than this, handing the task to another thread
// costs little in comparison. Only a task that may wait can use other devices,
// so if there are any that comes sooner.
constexpr double kQuickSeconds = 2e-3;
constexpr double kQuickSecondsWithChoice = 60e-6;

// The cost of a kernel leaves out sorting, clearing a count's bins, and the sizes of matrices.
bool is_quick(const Kernel& kernel, const v1::Task& task, bool has_choice) {
  const std::int64_t elements = task.end() - task.begin();
  const double seconds = has_choice ? kQuickSecondsWithChoice : kQuickSeconds;
  return kernel.seconds_for(elements) < seconds && linalg::is_quick_with(task.matrices()) &&
         (!task.sort() || elements <= sort::kLongestQuickSort) &&
         static_cast<std::size_t>(task.bins()) <= kLongestQuickCopy / sizeof(std::int64_t);
}

class LocalEngine final : public Engine, public std::enable_shared_from_this<LocalEngine> {
 public:
  LocalEngine(std::vector<std::unique_ptr<Device>> cpus, const EngineOptions& options,
              std::filesystem::path cache_folder)
      : cpus_(std::move(cpus)),
        caches_(cpus_.size()),
        speeds_(cpus_.size()),
        gpus_(std::make_shared<cuda::Gpus>(options, std::move(cache_folder))) {}

  void require_gpus() override { gpus_->start({}); }
  std::shared_ptr<Worker> open_worker() override;

  // In a Description, the GPUs follow the CPUs.
  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& cpus() const { return cpus_; }
  cuda::Gpus& gpus() { return *gpus_; }

  // The devices that a task is sure of, each with the stage's kernel. Verifies the stage.
  Assignments assign(const SealedStage& stage, const v1::Task& task, const CallContext& caller,
                     v1::TaskResult& report) {
    Assignments assignments;
    // A fold goes from one element to the next, which a CPU does far sooner than a GPU.
    const bool is_fold = stage.message().has_fold();
    if (task.device() == v1::DEVICE_KIND_GPU && !is_fold) {
      auto position = static_cast<unsigned>(cpus_.size());
      for (const auto& gpu : gpus_->start(caller)) {
        assignments.push_back({gpu.get(), position++, 1,
                               kernel_for(*gpu, gpu->kernels(), stage, caller, report),
                               &gpu->speeds()});
      }
    } else if (v1::DeviceKind_IsValid(task.device())) {
      unsigned spare = task.threads() == 0 ? std::numeric_limits<unsigned>::max() : task.threads();
      for (unsigned i = 0; i < (is_fold ? 1 : cpus_.size()) && spare > 0; ++i) {
        const unsigned threads = std::min(spare, cpus_[i]->description().threads());
        spare -= threads;
        assignments.push_back({cpus_[i].get(), i, threads,
                               kernel_for(*cpus_[i], caches_[i], stage, caller, report),
                               &speeds_[i]});
      }
    } else {
      throw Error(ErrorKind::kInvalidRequest,
                  "invalid task: there is no device of kind " + std::to_string(task.device()));
    }
    unsigned threads = 0;
    for (const auto& cpu : cpus_) threads += cpu->description().threads();
    if (task.threads() > 0) threads = std::min(threads, task.threads());
    for (execute::Assignment& member : assignments) member.host_threads = threads;
    return assignments;
  }

  // Runs a job on its assigned devices, and if it names none, on any GPUs that it should have.
  void dispatch(execute::Job& job, const SealedStage& stage, Assignments& assignments,
                execute::Clock::time_point arrival, v1::TaskResult& report) {
    const v1::Task& task = job.task();
    const bool is_free = task.device() == v1::DEVICE_KIND_UNSPECIFIED && !job.stage().has_fold();
    const bool is_fixed = task.split() == v1::SPLIT_FIXED;
    std::optional<cuda::StandbyGpus> standby;
    if (is_free &&
        (is_fixed ? task.gpu_share() > 0 && gpus_->could_start() : gpus_->might_serve())) {
      standby.emplace(gpus_, cpus_.size(), stage, report);
    }
    if (standby && is_fixed) {
      for (auto& gpu : standby->wait_for(job)) assignments.push_back(std::move(gpu));
      standby.reset();
    }
    execute::StandbyGpus* const offered = standby ? &*standby : nullptr;
    if (stage.message().has_solve()) {
      linalg::solve(job, stage.hash(), {host_for(job, stage, report), assignments, offered},
                    arrival, report);
    } else {
      execute::dispatch(job, stage.hash(), assignments, offered, arrival, report);
    }
    job.finish(report);
    if (!is_free) return;
    // They may have failed where no task was there to say so, as while an array was read.
    const std::optional<std::string> failure = gpus_->announce_failure();
    if (failure && report.warnings().empty()) {
      report.add_warnings(execute::warning_of(Error(ErrorKind::kDevice, *failure)));
    }
  }

 private:
  // Even a solve that is for the GPUs factors its panels on a CPU.
  execute::Assignment host_for(const execute::Job& job, const SealedStage& stage,
                               v1::TaskResult& report) {
    v1::Task task;
    task.set_threads(job.task().threads());
    return assign(stage, task, job.caller(), report).front();
  }

  std::vector<std::unique_ptr<Device>> cpus_;
  std::vector<KernelCache> caches_;
  std::vector<split::SpeedMemory> speeds_;
  std::shared_ptr<cuda::Gpus> gpus_;  // shared with work in the background
};

class LocalWorker final : public Worker {
 public:
  explicit LocalWorker(std::shared_ptr<LocalEngine> engine) : engine_(std::move(engine)) {}

  [[nodiscard]] std::string address() const override { return ""; }

  v1::Description describe(const CallContext& /*caller*/) override {
    chunks_.throw_if_closed();
    v1::Description description;
    for (const auto& cpu : engine_->cpus()) *description.add_devices() = cpu->description();
    for (const auto& gpu : engine_->gpus().found()) *description.add_devices() = gpu->description();
    description.set_memory_limit(memory_limit());
    description.set_memory_used(memory_used());
    return description;
  }

  void find_gpus(const CallContext& caller) override {
    try {
      engine_->gpus().start(caller);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDevice) throw;
    }
  }

  ChunkId store(Bytes bytes, const CallContext& /*caller*/) override {
    return add(std::move(bytes));
  }

  Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
              const CallContext& caller) override {
    const std::shared_ptr<store::Chunk> found = chunks_.find(chunk);
    if (offset > found->size() || size > found->size() - offset) {
      throw Error(ErrorKind::kInvalidRequest,
                  "cannot fetch " + std::to_string(size) + " bytes from offset " +
                      std::to_string(offset) + " of a chunk of " + std::to_string(found->size()));
    }
    return found->read(offset, size, caller);
  }

  ChunkId join(std::span<const ChunkId> chunks, const CallContext& caller) override {
    if (chunks.size() == 1) return chunks_.add(chunks_.find(chunks.front()));
    std::vector<Bytes> parts;
    std::size_t size = 0;
    for (const ChunkId chunk : chunks) {
      size += parts.emplace_back(chunks_.find(chunk)->read(caller)).size;
    }
    if (size > kLongestQuickCopy) caller.before_waiting();

    Bytes joined = allocate_bytes(size);
    std::byte* next = joined.data.get();
    for (const Bytes& part : parts) next = copy_bytes(part.span(), next, caller);
    return add(std::move(joined));
  }

  [[nodiscard]] bool is_only_on_gpus(ChunkId chunk) const override {
    return !chunks_.find(chunk)->is_on_host();
  }

  [[nodiscard]] std::size_t held_bytes() const override { return chunks_.held_bytes(); }

  void release(ChunkId chunk) noexcept override { chunks_.remove(chunk); }

  v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                     const CallContext& caller) override {
    const auto arrival = caller.is_timed ? execute::Clock::now() : execute::Clock::time_point();
    execute::Job::Sources sources = sources_of(task);
    chunks_.throw_if_closed();
    caller.throw_if_stopped();

    v1::TaskResult result;
    Assignments assignments = engine_->assign(stage, task, caller, result);
    execute::verify_task(stage.message(), task, sources.inputs, sources.tables, sources.windows);
    const bool has_choice =
        assignments.size() > 1 || task.split() == v1::SPLIT_FIXED ||
        (task.device() == v1::DEVICE_KIND_UNSPECIFIED && engine_->gpus().might_serve());
    if (!is_quick(*assignments.front().kernel, task, has_choice)) caller.before_waiting();

    std::atomic<std::uint64_t> bytes_moved = 0;
    CallContext counting = caller;
    counting.bytes_moved = &bytes_moved;
    execute::Job job(stage.message(), task, std::move(sources), counting);
    {
      const std::stop_callback on_stop(caller.stop, [&] { job.cancel(); });
      engine_->dispatch(job, stage, assignments, arrival, result);
    }
    result.set_bytes_moved(bytes_moved);
    if (!result.has_fault()) {
      for (const auto& output : job.output_chunks()) result.add_chunks(chunks_.add(output));
      if (job.fault_column().size > 0) result.set_fault_chunk(add(job.fault_column()));
    }
    return result;
  }

  v1::RawResult run_raw(const v1::RawTask& task, const CallContext& caller) override {
    std::vector<raw::Gpu> gpus;
    auto position = static_cast<std::uint32_t>(engine_->cpus().size());
    for (const auto& gpu : engine_->gpus().start(caller)) {
      gpus.push_back({gpu->ordinal(), position++, gpu->budget()});
    }
    return raw_runner_.run(task, gpus, engine_->gpus().environment(), caller);
  }

  std::string explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                      const CallContext& caller) override {
    chunks_.throw_if_closed();
    caller.before_waiting();
    ir::verify_stage(stage.message());
    if (device == v1::DEVICE_KIND_GPU && !stage.message().has_fold())
      return engine_->gpus().start(caller)[0]->explain(stage.message(), as_ir);
    return engine_->cpus().front()->explain(stage.message(), as_ir);
  }

  void close() noexcept override {
    raw_runner_.close();
    chunks_.close();
  }

 private:
  ChunkId add(Bytes bytes) { return chunks_.add(std::make_shared<store::Chunk>(std::move(bytes))); }

  execute::Job::Sources sources_of(const v1::Task& task) const {
    execute::Job::Sources sources;
    for (const auto& input : task.inputs()) sources.inputs.push_back(chunks_.find(input.chunk()));
    for (const ChunkId table : task.tables()) sources.tables.push_back(chunks_.find(table));
    for (const auto& window : task.windows()) {
      store::Chunks& parts = sources.windows.emplace_back();
      for (const auto& part : window.parts()) parts.push_back(chunks_.find(part.chunk()));
    }
    return sources;
  }

  std::shared_ptr<LocalEngine> engine_;
  store::ChunkStore chunks_;
  raw::HelperRunner raw_runner_{*this};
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

void prepare_engines_for_fork() {
  wait_for_background();
  pause_threads();
}

void resume_engines_after_fork(bool in_child) { resume_threads(in_child); }

}  // namespace pararuby
