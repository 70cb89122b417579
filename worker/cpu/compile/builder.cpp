#include "worker/cpu/compile/builder.h"

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "ir/limits.h"
#include "support/files.h"
#include "support/process.h"
#include "worker/emit/code_writer.h"
#include "worker/emit/embedded_files.h"

namespace pararuby::cpu {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

constexpr std::size_t kLongestQuotedLog = 2000;
constexpr std::size_t kLongSource = std::size_t{128} << 10;

constexpr std::array kCommonFlags{"-std=c++17", "-w", "-pipe", "-shared", "-fPIC", "-nostdlib"};
constexpr std::array kNeededFlags{"-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"};
// Not -fno-trapping-math: with it GCC 12 takes a float to an integer and back as trunc, which can
// give -0.0.
constexpr std::array kSparingFlags{"-fno-math-errno",
                                   "-fno-exceptions",
                                   "-fno-plt",
                                   "-fno-stack-protector",
                                   "-fno-asynchronous-unwind-tables",
                                   "-fvisibility-inlines-hidden"};

Command compiler_command(const fs::path& compiler, const InstructionSet& instruction_set,
                         std::size_t source_size) {
  Command command{compiler};
  const auto add = [&](const auto& flags) {
    command.insert(command.end(), flags.begin(), flags.end());
  };
  add(kCommonFlags);
  add(kNeededFlags);
  add(kSparingFlags);
  add(instruction_set.flags);

  // The source is already vectorised and unrolled, so GCC's -O2 only makes the first call slower.
  // Of what that adds, -fcaller-saves keeps a loop's values in registers though a rare path has a
  // call. Clang needs -O2 to see through the gotos, and its scheduler would undo the interleaving
  // of a group's vectors.
  std::error_code ignored;
  const bool is_clang =
      fs::canonical(compiler, ignored).filename().string().find("clang") != std::string::npos;
  add(is_clang
          ? Command{"-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-mllvm",
                    "-enable-misched=false", text("-fbracket-depth=", 4 * ir::kDeepestNesting)}
          : Command{"-O1", "-fcaller-saves"});
  // These passes take quadratic time or more in the length of a function.
  if (source_size > kLongSource) {
    add(is_clang ? Command{"-mllvm", "-disable-cgp"} : Command{"-fno-tree-pta"});
  }
  return command;
}

// All that the compiled code depends on. The flags name the instruction set, and nothing is tuned
// for one processor, so hosts that share a home folder can share their kernels.
std::string cache_key(const Command& command, const std::string& source) {
  std::error_code ignored;
  const fs::path compiler = fs::canonical(command[0], ignored);
  std::string key = text(compiler.string(), " ", fs::file_size(compiler, ignored), " ",
                         fs::last_write_time(compiler, ignored).time_since_epoch().count(), "\n");
  for (const std::string& word : command) key += word + " ";
  for (const emit::EmbeddedFile& file : emit::embedded_files()) {
    key += text("\n", file.path, " ", std::hash<std::string_view>{}(file.contents));
  }
  return key + "\n" + source;
}

// The loader takes two files of one name for the same library.
std::string unused_library_name() {
  static std::atomic<std::uint64_t> count = 0;
  return text("kernel", ++count, ".so");
}

fs::path compile(Command command, const std::string& source, const Settings& settings,
                 WorkFolder& folder, const CallContext& caller) {
  for (const emit::EmbeddedFile& file : emit::embedded_files()) {
    if (!file.path.starts_with("kernels/cuda/")) folder.add_file(file.path, file.contents);
  }
  fs::path library = folder.path() / unused_library_name();
  command.insert(command.end(), {"-I", folder.path(), folder.add_file("kernel.cpp", source),
                                 "-lgcc", "-o", library});

  // A compiler that is killed then leaves nothing behind.
  Command environment{"TMPDIR=" + folder.path().string()};
  for (const std::string& entry : settings.environment) {
    if (!entry.starts_with("TMPDIR=")) environment.push_back(entry);
  }
  const fs::path log = folder.path() / "log";
  std::error_code ignored;
  if (!run_process(command, environment, log, caller) || !fs::exists(library, ignored)) {
    throw Error(ErrorKind::kDevice,
                text("the C++ compiler ", command[0],
                     " failed on a kernel (GCC 12 and Clang 14 are known to work; PARARUBY_CXX "
                     "chooses another):\n",
                     read_file(log).value_or("").substr(0, kLongestQuotedLog)));
  }
  return library;
}

}  // namespace

Builder::Builder(Settings settings)
    : settings_(std::move(settings)), disk_cache_(settings_.cache_folder()) {}

std::shared_ptr<const Library> Builder::build(const std::string& source, const CallContext& caller,
                                              v1::TaskResult& report) {
  std::shared_ptr<const Library> library = find_loaded(source);
  if (library) return library;

  const Command command =
      compiler_command(settings_.find_compiler(), settings_.instruction_set(), source.size());
  const std::string key = cache_key(command, source);
  load_math_library(settings_.instruction_set().math_library);
  WorkFolder folder({settings_.variable("TMPDIR"), "/tmp", "/dev/shm", settings_.cache_folder()});

  if (const std::optional<std::string> cached = disk_cache_.find(key)) {
    try {
      // What is loaded is a copy, so that nothing done to the cache can reach running code.
      library = std::make_shared<Library>(folder.add_file(unused_library_name(), *cached));
    } catch (const Error&) {
      // It was built for another host's C library. Compiling replaces it.
    }
  }
  if (!library) {
    const auto start = std::chrono::steady_clock::now();
    const fs::path file = compile(command, source, settings_, folder, caller);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    report.set_compilations(report.compilations() + 1);
    report.set_compile_seconds(report.compile_seconds() + elapsed.count());
    library = std::make_shared<Library>(file);
    if (const std::optional<std::string> compiled = read_file(file))
      disk_cache_.add(key, *compiled);
  }
  add_loaded(source, library);
  return library;
}

std::shared_ptr<const Library> Builder::find_loaded(const std::string& source) {
  const std::lock_guard lock(mutex_);
  const auto found = loaded_.find(source);
  return found == loaded_.end() ? nullptr : found->second.lock();
}

void Builder::add_loaded(const std::string& source, const std::shared_ptr<const Library>& library) {
  const std::lock_guard lock(mutex_);
  std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
  loaded_[source] = library;
}

}  // namespace pararuby::cpu
