// NVRTC, which needs neither a driver nor a GPU.

#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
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

  Compilation compile(const Source& source, int architecture) {
    for (const std::string& kernel : source.kernels) {
      nvrtc_.check(nvrtc_.nvrtcAddNameExpression(handle_, kernel.c_str()), "take a kernel's name");
    }
    // A real architecture, unlike compute_90, makes a CUBIN, which the driver need not compile.
    const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
    std::vector<const char*> options{target.c_str()};
    for (const std::string& option : source.options) options.push_back(option.c_str());
    const nvrtcResult result =
        nvrtc_.nvrtcCompileProgram(handle_, static_cast<int>(options.size()), options.data());

    Compilation compilation;
    compilation.log = text(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID) {
      return compilation;
    }
    nvrtc_.check(result, ("compile (" + compilation.log + ")").c_str());

    compilation.image = bytes(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN);
    compilation.assembly = text(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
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
  explicit NvidiaCompiler(void* library)
      : nvrtc_{{library, "NVRTC", "install that of CUDA " + version_text(CUDA_VERSION)}} {
    nvrtc_.check(nvrtc_.nvrtcVersion(&major_, &minor_), "tell its version");
    int count = 0;
    nvrtc_.check(nvrtc_.nvrtcGetNumSupportedArchs(&count), "count its targets");
    architectures_.resize(count);
    nvrtc_.check(nvrtc_.nvrtcGetSupportedArchs(architectures_.data()), "list its targets");
  }

  [[nodiscard]] std::string number() const { return version_text(1000 * major_ + 10 * minor_); }
  [[nodiscard]] std::string version() const override { return "NVRTC " + number(); }

  [[nodiscard]] Compilation compile(const Source& source) const override {
    return Program(nvrtc_, source).compile(source, target_for(source.architecture));
  }

 private:
  // A CUBIN also runs on later GPUs of the same major version.
  [[nodiscard]] int target_for(int architecture) const {
    int best = 0;
    for (const int known : architectures_) {
      if (known / 10 == architecture / 10 && known <= architecture) best = std::max(best, known);
    }
    if (best != 0) return best;
    const bool too_old = architectures_.empty() || architecture < architectures_.front();
    throw DriverError(ErrorKind::kDevice, version() + " cannot compile for this GPU (sm_" +
                                              std::to_string(architecture) +
                                              "); install ParaRuby again with " +
                                              (too_old ? "an older" : "a newer") + " CUDA Toolkit");
  }

  Nvrtc nvrtc_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;  // in ascending order
};

}  // namespace

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders{"", PARARUBY_TOOLKIT_LIBRARIES "/"};
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && *home == '/') {
    folders.push_back(std::string(home) + "/lib64/");
    folders.push_back(std::string(home) + "/lib/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

std::unique_ptr<Compiler> load_compiler(const std::vector<std::string>& folders) {
  const std::string major = std::to_string(CUDA_VERSION / 1000);
  const std::string file = "libnvrtc.so." + major;
  for (const std::string& folder : folders) {
    void* library = dlopen((folder + file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    auto compiler = std::make_unique<NvidiaCompiler>(library);
    // NVRTC loads this by name alone, and some builds of it do not look in their own folder. If it
    // is nowhere, the first compilation says so.
    std::string builtins = folder + "libnvrtc-builtins.so.";
    builtins += compiler->number();
    dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
    return compiler;
  }
  throw DriverError(ErrorKind::kDevice, "NVRTC (" + file +
                                            ") was not found; install CUDA Toolkit " + major +
                                            ", and set CUDA_HOME to its folder");
}

}  // namespace pararuby::cuda::nvidia
