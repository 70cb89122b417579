// NVRTC, which needs neither a driver nor a GPU.

#include <algorithm>
#include <filesystem>
#include <utility>

#include "worker/cuda/nvidia/nvidia.h"
#include "worker/cuda/nvidia/symbols.h"

namespace pararuby::cuda::nvidia {
namespace {

struct Nvrtc {
  void check(nvrtcResult result, const char* action) const {
    if (result == NVRTC_SUCCESS) return;
    throw DriverError(
        result == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kDevice,
        std::string("NVRTC could not ") + action + ": " + nvrtcGetErrorString(result));
  }

  Symbols symbols;
  PARARUBY_ENTRY_POINT(nvrtcVersion);
  PARARUBY_ENTRY_POINT(nvrtcGetErrorString);
  PARARUBY_ENTRY_POINT(nvrtcGetNumSupportedArchs);
  PARARUBY_ENTRY_POINT(nvrtcGetSupportedArchs);
  PARARUBY_ENTRY_POINT(nvrtcCreateProgram);
  PARARUBY_ENTRY_POINT(nvrtcDestroyProgram);
  PARARUBY_ENTRY_POINT(nvrtcAddNameExpression);
  PARARUBY_ENTRY_POINT(nvrtcCompileProgram);
  PARARUBY_ENTRY_POINT(nvrtcGetProgramLogSize);
  PARARUBY_ENTRY_POINT(nvrtcGetProgramLog);
  PARARUBY_ENTRY_POINT(nvrtcGetCUBINSize);
  PARARUBY_ENTRY_POINT(nvrtcGetCUBIN);
  PARARUBY_ENTRY_POINT(nvrtcGetPTXSize);
  PARARUBY_ENTRY_POINT(nvrtcGetPTX);
  PARARUBY_ENTRY_POINT(nvrtcGetLoweredName);
};

// What to compile for. A real architecture gives a CUBIN, which the driver need not compile.
struct Target {
  int architecture = 0;
  bool is_real = false;
};

class Program {
 public:
  Program(const Nvrtc& nvrtc, const Source& source) : nvrtc_(nvrtc) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const SourceFile& header : source.headers) {
      names.push_back(header.name.c_str());
      texts.push_back(header.text.c_str());
    }
    nvrtc_.check(
        nvrtc_.nvrtcCreateProgram(&handle_, source.main.text.c_str(), source.main.name.c_str(),
                                  static_cast<int>(names.size()), texts.data(), names.data()),
        "take a source");
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc_.nvrtcDestroyProgram(&handle_); }

  Compilation compile(const Source& source, Target target) {
    for (const std::string& kernel : source.kernels) {
      nvrtc_.check(nvrtc_.nvrtcAddNameExpression(handle_, kernel.c_str()), "take a kernel's name");
    }
    const std::string architecture =
        (target.is_real ? "-arch=sm_" : "-arch=compute_") + std::to_string(target.architecture);
    std::vector<const char*> options{architecture.c_str()};
    for (const std::string& option : source.options) options.push_back(option.c_str());
    const nvrtcResult result =
        nvrtc_.nvrtcCompileProgram(handle_, static_cast<int>(options.size()), options.data());

    Compilation compilation;
    compilation.log = text(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID) {
      return compilation;
    }
    nvrtc_.check(result, ("compile (" + compilation.log + ")").c_str());

    compilation.image = target.is_real ? bytes(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN)
                                       : text(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
    for (const std::string& kernel : source.kernels) {
      const char* name = nullptr;
      nvrtc_.check(nvrtc_.nvrtcGetLoweredName(handle_, kernel.c_str(), &name), "name a kernel");
      compilation.lowered_names.emplace_back(name);
    }
    compilation.succeeded = true;
    return compilation;
  }

 private:
  using GetSize = nvrtcResult (*)(nvrtcProgram, std::size_t*);
  using GetBytes = nvrtcResult (*)(nvrtcProgram, char*);

  std::string bytes(GetSize get_size, GetBytes get_bytes) {
    std::size_t size = 0;
    nvrtc_.check(get_size(handle_, &size), "measure its output");
    std::string output(size, '\0');
    nvrtc_.check(get_bytes(handle_, output.data()), "give its output");
    return output;
  }

  // The size of a text counts its terminator.
  std::string text(GetSize get_size, GetBytes get_bytes) {
    std::string output = bytes(get_size, get_bytes);
    output.erase(output.find_last_not_of('\0') + 1);
    return output;
  }

  const Nvrtc& nvrtc_;
  nvrtcProgram handle_ = nullptr;
};

class NvidiaCompiler : public Compiler {
 public:
  explicit NvidiaCompiler(Symbols symbols) : nvrtc_{std::move(symbols)} {
    nvrtc_.check(nvrtc_.nvrtcVersion(&major_, &minor_), "tell its version");
    int count = 0;
    nvrtc_.check(nvrtc_.nvrtcGetNumSupportedArchs(&count), "count its targets");
    architectures_.resize(count);
    nvrtc_.check(nvrtc_.nvrtcGetSupportedArchs(architectures_.data()), "list its targets");
    load_builtins();
  }

  [[nodiscard]] std::string version() const override { return "NVRTC " + number(); }

  [[nodiscard]] Compilation compile(const Source& source) const override {
    return Program(nvrtc_, source).compile(source, target_for(source.architecture));
  }

 private:
  [[nodiscard]] std::string number() const { return version_text(1000 * major_ + 10 * minor_); }

  // NVRTC loads these by name alone, and some builds of it do not look in their own folder. If they
  // are nowhere, the first compilation says so.
  void load_builtins() const {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(nvrtc_.nvrtcVersion), &library);
    std::filesystem::path path = library.dli_fname;
    dlopen(path.replace_filename("libnvrtc-builtins.so." + number()).c_str(),
           RTLD_NOW | RTLD_LOCAL);
  }

  // A CUBIN also runs on later GPUs of its own family, and PTX on every later one.
  [[nodiscard]] Target target_for(int architecture) const {
    const auto later = std::ranges::upper_bound(architectures_, architecture);
    if (later == architectures_.begin() || architecture < kOldestArchitecture) {
      throw DriverError(ErrorKind::kDevice, "this GPU (sm_" + std::to_string(architecture) +
                                                ") is older than a V100, or than " + version() +
                                                " allows; leave it out of CUDA_VISIBLE_DEVICES");
    }
    return {later[-1], later[-1] / 10 == architecture / 10};
  }

  Nvrtc nvrtc_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;  // in ascending order
};

}  // namespace

std::unique_ptr<Compiler> load_compiler(const Toolkit& toolkit) {
  return std::make_unique<NvidiaCompiler>(toolkit.load("nvrtc", "NVRTC"));
}

}  // namespace pararuby::cuda::nvidia
