#include "test/cuda_driver/mock/audit.h"

#include <cstdlib>
#include <ctime>
#include <fstream>

#include "test/cuda_driver/simulator.h"

namespace simulator {
namespace {

class AuditedCompiler : public cuda::Compiler {
 public:
  AuditedCompiler(std::unique_ptr<cuda::Compiler> compiler, std::filesystem::path folder)
      : compiler_(std::move(compiler)), folder_(std::move(folder)) {}

  // With the folder in it, no source is spared by a cache from before.
  [[nodiscard]] std::string version() const override {
    return compiler_->version() + ", " + nvrtc_->version() + " into " + folder_.string();
  }

  [[nodiscard]] cuda::Compilation compile(const cuda::Source& source) const override {
    const std::string stem = folder_ / std::to_string(std::hash<std::string>{}(source.main.text));
    std::ofstream(stem + ".cu") << source.main.text;
    cuda::Source real = source;
    real.options.emplace_back("--ptxas-options=-v");
    for (const int architecture : {nvrtc_->version().starts_with("NVRTC 12") ? 70 : 75, 90}) {
      real.architecture = architecture;
      const std::clock_t start = std::clock();
      cuda::Compilation compilation = nvrtc_->compile(real);
      const std::clock_t milliseconds = (std::clock() - start) * 1000 / CLOCKS_PER_SEC;
      const std::string name = stem + ".sm_" + std::to_string(architecture);
      std::ofstream(name + ".log")
          << compilation.log << "\ntook " << milliseconds << " ms of CPU\n";
      if (!compilation.succeeded) return compilation;
      std::ofstream(name + ".cubin") << compilation.image;
    }
    return compiler_->compile(source);
  }

 private:
  std::unique_ptr<cuda::Compiler> compiler_;
  std::filesystem::path folder_;
  std::unique_ptr<cuda::Compiler> nvrtc_ = cuda::nvidia::load_compiler(real_toolkit().value());
};

}  // namespace

std::optional<cuda::nvidia::Toolkit> real_toolkit() {
  const char* folder = std::getenv("TEST_CUDA_TOOLKIT");
  if (folder == nullptr) return std::nullopt;
  return cuda::nvidia::Toolkit{{13, 12}, {std::string(folder) + "/lib/"}};
}

std::unique_ptr<cuda::Compiler> audit_if_asked(std::unique_ptr<cuda::Compiler> compiler) {
  const char* folder = std::getenv("TEST_CUDA_NVRTC");
  if (folder == nullptr) return compiler;
  return std::make_unique<AuditedCompiler>(std::move(compiler), folder);
}

}  // namespace simulator
