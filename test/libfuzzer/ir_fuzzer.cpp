// Whatever a client sends, a worker refuses it or runs it safely.
//
// Every stage that verifies goes through both code generators. If its task verifies too, it runs,
// with the kernel built under the same sanitizer. A compilation takes as long as hundreds of
// inputs, so what needs one, or is too long for the calling thread, gets only half of the time and
// is otherwise skipped. The first input is never skipped, so a saved failure always shows again.

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "ir/stage.h"
#include "ir/verify.h"
#include "test/libfuzzer/request.h"
#include "worker/cpu/cpu_device.h"
#include "worker/cpu/emit/program.h"
#include "worker/cpu/sinks/sinks.h"
#include "worker/cuda/emit/program.h"
#include "worker/execute/verify_task.h"

namespace pararuby::fuzz {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kLargestChunk = std::size_t{1} << 17;
constexpr std::size_t kMemoryLimit = std::size_t{64} << 20;
constexpr auto kLongestRun = 100ms;

struct Tally {
  long stages = 0;
  long tasks = 0;
  long runs = 0;
  long compilations = 0;
  Clock::time_point start = Clock::now();
  Clock::duration slow_work{};

  ~Tally() {
    std::fprintf(stderr, "verified: %ld stages and %ld tasks; ran: %ld tasks on %ld new kernels\n",
                 stages, tasks, runs, compilations);
  }
} tally;

// A CPU device for one instruction set.
struct Host {
  explicit Host(cpu::InstructionSet set) {
    set.flags.insert(set.flags.end(),
                     {"-fsanitize=address,bounds,shift-exponent,integer-divide-by-zero",
                      "-fsanitize-undefined-trap-on-error"});
    cpu::Settings settings = cpu::Settings::from_environment();
    settings.choices = {set};
    builder = std::make_shared<cpu::Builder>(settings);
    std::vector<std::unique_ptr<Device>> devices;
    devices.push_back(cpu::create_device(2, builder));
    engine = create_engine(std::move(devices));
  }

  std::shared_ptr<cpu::Builder> builder;
  std::shared_ptr<Engine> engine;
};

const Host& host_for(const SealedStage& stage) {
  static const auto* const hosts = [] {
    set_memory_limit(kMemoryLimit);
    auto* const all = new std::vector<Host>;
    for (const cpu::InstructionSet& set : cpu::instruction_sets()) {
      if (set.runs_here) all->emplace_back(set);
    }
    return all;
  }();
  return hosts->at(stage.hash() % hosts->size());
}

// Any other error is a finding.
template <class Code>
bool succeeds(std::initializer_list<ErrorKind> excuses, const Code& code) {
  try {
    code();
    return true;
  } catch (const Error& error) {
    if (std::find(excuses.begin(), excuses.end(), error.kind()) == excuses.end()) throw;
    return false;
  }
}

// Mostly small numbers, which make indices in range, and some of any size.
Bytes contents(std::size_t size) {
  static const auto* const pattern = [] {
    auto* const words = new std::vector<std::uint64_t>(kLargestChunk / sizeof(std::uint64_t));
    std::mt19937_64 random;
    for (std::uint64_t& word : *words) word = random() % 16 == 0 ? random() : random() % 8;
    return words;
  }();
  Bytes bytes = allocate_bytes(size % kLargestChunk);
  std::copy_n(reinterpret_cast<const std::byte*>(pattern->data()), bytes.size, bytes.data.get());
  return bytes;
}

// Makes the chunks that the task names, and says whether it verifies.
bool prepare(const v1::Stage& stage, v1::Task& task, Worker& worker) {
  const auto make = [&](std::uint64_t size, store::Chunks& chunks) {
    const Bytes bytes = contents(size);
    chunks.push_back(std::make_shared<store::Chunk>(bytes));
    return worker.store(bytes, {});
  };
  execute::Job::Sources sources;
  return succeeds({ErrorKind::kInvalidRequest, ErrorKind::kOutOfMemory}, [&] {
    for (auto& input : *task.mutable_inputs()) input.set_chunk(make(input.chunk(), sources.inputs));
    for (auto& table : *task.mutable_tables()) table = make(table, sources.tables);
    for (auto& window : *task.mutable_windows()) {
      store::Chunks& parts = sources.windows.emplace_back();
      for (auto& part : *window.mutable_parts()) part.set_chunk(make(part.chunk(), parts));
    }
    execute::verify_task(stage, task, sources.inputs, sources.tables, sources.windows);
  });
}

void run(Worker& worker, const SealedStage& stage, const v1::Task& task,
         const CallContext& caller) {
  succeeds({ErrorKind::kCancelled, ErrorKind::kOutOfMemory},
           [&] { worker.run(stage, task, caller); });
  ++tally.runs;
}

// A task that ignores being cancelled meets libFuzzer's time limit.
void run_for_a_while(Worker& worker, const SealedStage& stage, const v1::Task& task) {
  std::stop_source stop;
  const std::jthread timer([&](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, finished, kLongestRun, [] { return false; });
    stop.request_stop();
  });
  run(worker, stage, task, {stop.get_token()});
}

void try_request(Request request) {
  if (!succeeds({ErrorKind::kInvalidRequest}, [&] { ir::verify_stage(request.stage); })) return;
  ++tally.stages;
  const SealedStage stage(std::move(request.stage));
  const Host& host = host_for(stage);
  std::string source;
  if (!has_matrices(stage.message())) {
    source = generate_program(stage.message(), host.builder->settings().instruction_set()).source;
    succeeds({ErrorKind::kDevice}, [&] { cuda::generate_program(stage.message()); });
  }

  const std::shared_ptr<Worker> worker = host.engine->open_worker();
  request.task.set_device(v1::DEVICE_KIND_CPU);
  if (!prepare(stage.message(), request.task, *worker)) return;
  ++tally.tasks;
  try {
    return run(*worker, stage, request.task, {.stop = {}, .may_wait = false});
  } catch (const WouldWait&) {
    if (2 * tally.slow_work > Clock::now() - tally.start) return;
  }
  const Clock::time_point start = Clock::now();
  v1::TaskResult report;
  // The engine finds it loaded, so compiling does not count against the run's time.
  const auto library = source.empty() ? nullptr : host.builder->build(source, {}, report);
  tally.compilations += report.compilations();
  run_for_a_while(*worker, stage, request.task);
  tally.slow_work += Clock::now() - start;
}

}  // namespace
}  // namespace pararuby::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const google::protobuf::LogSilencer silence;
  if (auto request = pararuby::fuzz::Request::parse({data, size})) {
    pararuby::fuzz::try_request(std::move(*request));
  }
  return 0;
}
