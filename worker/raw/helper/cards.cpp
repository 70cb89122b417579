#include "worker/raw/helper/cards.h"

#include <chrono>

namespace pararuby::raw {
namespace {

constexpr std::size_t kMostKernels = 256;

}  // namespace

Card::Card(const Gpu& chosen)
    : gpu(chosen),
      properties(cuda::driver().devices().at(gpu.ordinal)),
      context(cuda::driver().open(gpu.ordinal)),
      stream(context->create_stream()),
      started(context->create_event(true)),
      finished(context->create_event(true)) {}

Card& Cards::at(std::size_t position) {
  return opened_.try_emplace(position, gpus_.at(position)).first->second;
}

const LoadedKernel& Cards::load(const v1::RawKernel& kernel, const Card& card,
                                v1::TaskResult& report) {
  Key key{kernel.name(), kernel.source(), card.gpu.ordinal};
  if (const auto found = loaded_.find(key); found != loaded_.end()) return found->second;

  const cuda::Compilation& compilation = compile(kernel, card.properties.architecture, report);
  LoadedKernel loaded;
  loaded.parameters = read_signature(kernel, compilation);
  loaded.module = card.context->load(compilation.image);
  loaded.function = &loaded.module->function(compilation.lowered_names.at(0));
  return loaded_.emplace(std::move(key), std::move(loaded)).first->second;
}

void Cards::forget_kernels_if_many() {
  if (compiled_.size() < kMostKernels) return;
  loaded_.clear();
  compiled_.clear();
}

const cuda::Compilation& Cards::compile(const v1::RawKernel& kernel, int architecture,
                                        v1::TaskResult& report) {
  Key key{kernel.name(), kernel.source(), architecture};
  if (const auto found = compiled_.find(key); found != compiled_.end()) return found->second;

  const auto start = std::chrono::steady_clock::now();
  cuda::Compilation compilation =
      cuda::compiler().compile(source_with_signature(kernel, architecture));
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  report.set_compilations(report.compilations() + 1);
  report.set_compile_seconds(report.compile_seconds() + taken.count());
  if (!compilation.succeeded) throw CompileFailure(std::move(compilation.log));
  return compiled_.emplace(std::move(key), std::move(compilation)).first->second;
}

}  // namespace pararuby::raw
