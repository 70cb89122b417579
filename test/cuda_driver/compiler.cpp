// Compiles CUDA source to a shared library for the host.

#include <unistd.h>

#include <sstream>

#include "support/beside.h"
#include "support/disk_cache.h"
#include "support/files.h"
#include "support/process.h"
#include "test/cuda_driver/image.h"
#include "test/cuda_driver/simulator.h"

namespace simulator {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// The folder of this library has the prelude and the cache too, and may be moved.
fs::path own_file(const char* name) {
  return pararuby::beside(reinterpret_cast<void*>(&own_file), name);
}

// Every `extern __shared__ T name[];` names the same memory, which no macro can arrange.
std::string point_at_dynamic_shared(std::string text) {
  const std::string extern_shared = "extern __shared__";
  for (std::size_t start = text.find(extern_shared); start != std::string::npos;
       start = text.find(extern_shared, start + 1)) {
    const std::size_t brackets = text.find("[]", start);
    const std::size_t end = text.find(';', start);
    if (end == std::string::npos || brackets > end) continue;
    const std::size_t name = text.find_last_of(" \t\n*", brackets) + 1;
    text.insert(end, " = simulator::DynamicShared()");
    text.replace(brackets, 2, ")");
    text.insert(name, "(*const ");
    text.erase(start, extern_shared.size());
  }
  return text;
}

std::string translation_unit(const cuda::Source& source) {
  std::string text = "#include \"test/cuda_driver/prelude/prelude.h\"\n#line 1 \"" +
                     source.main.name + "\"\n" + point_at_dynamic_shared(source.main.text) +
                     "\n#line 1 \"kernel names\"\nconst simulator::Entry simulator_entries[] = {\n";
  for (const std::string& kernel : source.kernels) {
    text += "simulator::Caller<(" + kernel + ")>::entry(),\n";
  }
  return text +
         "{}};\nextern \"C\" const simulator::Exports simulator_module = "
         "simulator::exports(simulator_entries);\n";
}

Words compiler_flags(const cuda::Source& source) {
  Words flags{"-std=c++17", "-O1", "-w", "-pipe", "-shared", "-fPIC", "-nostdinc", "-nostdlib",
              "-D__CUDA_ARCH__=" + std::to_string(10 * source.architecture), "-ffp-contract=off",
              "-fno-strict-aliasing", "-fno-math-errno", "-fno-exceptions", "-fno-rtti",
              "-fno-stack-protector", "-fno-asynchronous-unwind-tables", "-fno-threadsafe-statics",
              // Each load of an image has its own variables, and calls its own functions.
              "-fno-gnu-unique", "-fno-semantic-interposition", "-Wl,-Bsymbolic",
              // These call hooks.cpp.
              "-fsanitize=kernel-address,alignment",
              "--param=asan-instrumentation-with-call-threshold=0", "--param=asan-globals=1",
              "-Wl,--wrap=memcpy,--wrap=memset,--wrap=__ubsan_handle_type_mismatch_v1"};
  for (const std::string size : {"1", "2", "4", "8", "16", "N"}) {
    flags.push_back("-Wl,--wrap=__asan_load" + size + "_noabort");
    flags.push_back("-Wl,--wrap=__asan_store" + size + "_noabort");
  }
  for (const std::string hook : {"handle_no_return", "register_globals", "unregister_globals",
                                 "before_dynamic_init", "after_dynamic_init"}) {
    flags.push_back("-Wl,--wrap=__asan_" + hook);
  }
  for (const std::string& option : source.options) {
    if (option.starts_with("-D") || option.starts_with("-std=")) flags.push_back(option);
    if (option.starts_with("--std=")) flags.push_back(option.substr(1));
  }
  return flags;
}

Words environment() {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

class HostCompiler : public cuda::Compiler {
 public:
  HostCompiler() {
    for (const auto& file : fs::directory_iterator(own_file("prelude"))) {
      prelude_digest_ ^= std::hash<std::string>{}(pararuby::read_file(file).value_or(""));
    }
    for (const std::string& flag : compiler_flags({})) {
      prelude_digest_ ^= std::hash<std::string>{}(flag);
    }
  }

  // It changes with the prelude and the flags, so that no cache outlives those.
  [[nodiscard]] std::string version() const override {
    return "test driver " + std::to_string(prelude_digest_);
  }

  [[nodiscard]] cuda::Compilation compile(const cuda::Source& source) const override {
    const std::string unit = translation_unit(source);
    const Words flags = compiler_flags(source);
    const std::string key = cache_key(source, unit, flags);
    const std::optional<std::string> cached = cache_.find(key);
    cuda::Compilation compilation =
        cached ? cuda::Compilation{.image = *cached} : build(source, unit, flags);
    if (compilation.image.empty()) return compilation;

    try {
      const Image image(compilation.image);
      for (const Image::Kernel& kernel : image.kernels()) {
        compilation.lowered_names.push_back(kernel.lowered_name);
      }
    } catch (const cuda::DriverError& error) {
      return {.log = error.what()};  // it uses a function that it only declares
    }
    if (!cached) cache_.add(key, compilation.image);
    compilation.succeeded = true;
    return compilation;
  }

 private:
  [[nodiscard]] std::string cache_key(const cuda::Source& source, const std::string& unit,
                                      const Words& flags) const {
    std::ostringstream key;
    key << version();
    for (const std::string& flag : flags) key << ' ' << flag;
    for (const cuda::SourceFile& header : source.headers) {
      key << '\n' << header.name << ' ' << std::hash<std::string>{}(header.text);
    }
    key << '\n' << unit;
    return key.str();
  }

  static cuda::Compilation build(const cuda::Source& source, const std::string& unit,
                                 const Words& flags) {
    pararuby::WorkFolder folder({fs::temp_directory_path()});
    for (const cuda::SourceFile& header : source.headers) {
      folder.add_file(header.name, point_at_dynamic_shared(header.text));
    }
    // Only the prelude is taken from outside: any other header must be among those given.
    fs::create_directories(folder.path() / "test");
    fs::create_directory_symlink(own_file("."), folder.path() / "test/cuda_driver");

    const fs::path library = folder.path() / "image";
    const fs::path log = folder.path() / "log";
    Words command{SIMULATOR_COMPILER};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"-I", folder.path(), folder.add_file("unit.cpp", unit),
                                   own_file("libcuda_simulator.so"), "-lgcc", "-o", library});
    pararuby::run_process(command, environment(), log, {});
    return {.log = pararuby::read_file(log).value_or(""),
            .image = pararuby::read_file(library).value_or("")};
  }

  std::size_t prelude_digest_ = 0;
  pararuby::DiskCache cache_{own_file("cache")};
};

}  // namespace

std::unique_ptr<cuda::Compiler> create_compiler() { return std::make_unique<HostCompiler>(); }

}  // namespace simulator
