// The pararuby-worker daemon. Its log goes to standard error, which leaves standard output to the
// one line that says it is ready.

#include <semaphore.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pararuby/version.h"
#include "support/background.h"
#include "support/system_limits.h"
#include "worker/daemon/flags.h"
#include "worker/daemon/metrics.h"
#include "worker/daemon/process.h"
#include "worker/daemon/server.h"
#include "worker/interface/engine.h"
#include "worker/rpc/key.h"

namespace pararuby::daemon {
namespace {

namespace fs = std::filesystem;

constexpr int kUsageStatus = 2;
// Within the 30 s that Kubernetes and Slurm allow before they kill.
constexpr std::chrono::seconds kLongestDrain{25};

struct Flags {
  std::string listen = "127.0.0.1:" + std::to_string(kDefaultPort);
  std::string key_file;
  bool insecure = false;
  bool allow_raw_kernels = false;
  bool tethered = false;
  std::string threads;
  std::string memory;
  std::string gpus;
  std::string gpu_memory;
  std::string data_folder;
  std::string metrics;
};

sem_t stop_requested;
volatile std::sig_atomic_t stop_signal = 0;

// A handler, since the compilers that the engine starts would inherit a blocked signal. It serves
// once: a second signal ends the process at once.
void catch_stop_signals() {
  sem_init(&stop_requested, 0, 0);
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    stop_signal = signal;
    sem_post(&stop_requested);
  };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void start_log() {
  spdlog::set_default_logger(spdlog::stderr_color_mt("worker"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
}

fs::path key_file(const Flags& flags) {
  return flags.key_file.empty() ? security::default_key_file()
                                : security::expand_home(flags.key_file);
}

security::Key load_key(const fs::path& file) {
  if (file == "-") return security::parse_key(read_handover(), "on standard input");
  if (security::create_key_file(file)) {
    spdlog::info("made the key " + file.string() + "; copy it to each client");
  }
  return security::read_key_file(file);
}

void make_key(const fs::path& file) {
  if (!security::create_key_file(file)) {
    throw Error(ErrorKind::kAuthentication,
                file.string() + " already exists; remove it first if you want a new key");
  }
  std::printf("wrote %s\n", file.c_str());
}

// GPUs that were named must be there. Otherwise their absence is only news.
void start_gpus(Engine& engine, const EngineOptions& options) {
  try {
    engine.require_gpus();
  } catch (const Error& error) {
    if (options.gpus && !options.gpus->empty()) throw;
    spdlog::info(error.what());
  }
}

void log_devices(Engine& engine) {
  const v1::Description description = engine.open_worker()->describe({});
  for (const v1::DeviceDescription& device : description.devices()) {
    const bool is_cpu = device.kind() == v1::DEVICE_KIND_CPU;
    spdlog::info((is_cpu ? "CPU: " + std::to_string(device.threads()) + " threads of " : "GPU: ") +
                 device.name() + ", " + std::to_string(device.memory() >> 20) + " MiB");
  }
}

void await_stop(Server& server) {
  while (sem_wait(&stop_requested) != 0) continue;
  if (stop_signal == SIGTERM) {
    spdlog::info("draining: no new clients; signal again to exit at once");
    if (!server.drain(kLongestDrain)) spdlog::warn("cancelling the work that is still running");
  }
  spdlog::info("stopping");
}

void serve(const Flags& flags) {
  const std::jthread heap = tend_heap();
  std::optional<ListenAddress> metrics_address;
  if (!flags.metrics.empty()) metrics_address = parse_listen_address(flags.metrics, kMetricsPort);
  const ListenAddress address = parse_listen_address(flags.listen);
  if (!flags.memory.empty()) set_memory_limit(parse_memory(flags.memory, system_memory_limit()));
  EngineOptions engine_options;
  engine_options.cpu_threads = {flags.threads.empty() ? 0 : parse_threads(flags.threads)};
  if (!flags.gpus.empty()) engine_options.gpus = parse_gpus(flags.gpus);
  if (!flags.gpu_memory.empty()) engine_options.gpu_memory = parse_size(flags.gpu_memory);
  start_log();
  catch_stop_signals();

  ServerOptions options;
  options.host = address.host;
  options.port = address.port;
  options.log = [](const std::string& line) { spdlog::info(line); };
  options.data_folder = security::expand_home(flags.data_folder);
  options.allow_raw_kernels = flags.allow_raw_kernels;
  if (flags.allow_raw_kernels) {
    spdlog::warn(
        "--allow-raw-kernels: clients may run their own code, and read files, as this user");
  }
  if (flags.insecure) {
    spdlog::warn("--insecure: anyone who can reach the port may use this worker");
  } else {
    options.key = load_key(key_file(flags));
  }
  if (flags.tethered) exit_when_released();
  const std::shared_ptr<Engine> engine = Engine::create(engine_options);
  start_gpus(*engine, engine_options);
  log_devices(*engine);

  Server server(engine, options);
  std::optional<Metrics> metrics;
  if (metrics_address) {
    metrics.emplace(*metrics_address, server.activity());
    spdlog::info("metrics on port " + std::to_string(metrics->port()));
  }
  std::printf("listening on %s\n", server.address().c_str());
  std::fflush(stdout);
  await_stop(server);
}

int run(int count, char** arguments) {
  Flags flags;
  const CLI::Validator not_empty(
      [](const std::string& value) { return value.empty() ? "the value is empty" : ""; }, "");
  CLI::App app("Runs ParaRuby's kernels for clients across the network.", "pararuby-worker");
  app.set_version_flag("--version", std::string("pararuby ") + kParaRubyVersion);
  const auto add_option = [&](const char* name, const char* type, std::string& value,
                              const char* help) {
    return app.add_option(name, value, help)->type_name(type)->check(not_empty);
  };
  app.add_option("--listen", flags.listen, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* key = add_option("--key", "FILE", flags.key_file,
                                "The cluster's key, made if it is missing; - for standard input");
  app.add_flag("--insecure", flags.insecure, "Serve anyone, without encryption")->excludes(key);
  add_option("--threads", "N", flags.threads, "CPU threads for kernels (default: every core)");
  add_option("--memory", "SIZE", flags.memory,
             "The most array data to hold, such as 8GiB or 50% (default: most of it)");
  add_option("--gpus", "LIST", flags.gpus, "The GPUs to use, such as 0,2, or none (default: all)");
  add_option("--gpu-memory", "SIZE", flags.gpu_memory,
             "The most array data to hold on each GPU (default: 90% of it)");
  add_option("--data-dir", "DIR", flags.data_folder, "Where clients may load and save .npy files");
  app.add_flag("--allow-raw-kernels", flags.allow_raw_kernels,
               "Compile and run clients' own CUDA C++; only for clients that you trust");
  add_option("--metrics", "HOST:PORT", flags.metrics,
             "Where to serve /metrics to Prometheus, without a key");
  app.add_flag("--tethered", flags.tethered, "Exit at once when standard input ends");
  CLI::App* keygen = app.add_subcommand("keygen", "Make a key file, unless it exists");
  keygen
      ->add_option("FILE", flags.key_file,
                   "Default: PARARUBY_KEY or ~/.config/pararuby/cluster.pem")
      ->check(not_empty);

  try {
    const std::vector<std::string> words = tidy_arguments({arguments + 1, arguments + count});
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }
  if (keygen->parsed()) {
    make_key(key_file(flags));
  } else {
    act_as_init_if_first();
    serve(flags);
    wait_for_background();
  }
  return 0;
}

}  // namespace
}  // namespace pararuby::daemon

int main(int count, char** arguments) {
  try {
    return pararuby::daemon::run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pararuby-worker: %s\n", error.what());
    const auto* ours = dynamic_cast<const pararuby::Error*>(&error);
    const bool is_usage = ours != nullptr && ours->kind() == pararuby::ErrorKind::kArgument;
    return is_usage ? pararuby::daemon::kUsageStatus : 1;
  }
}
