#include "worker/cuda/compile/builder.h"

#include <chrono>
#include <mutex>
#include <utility>

#include "support/text.h"

namespace pararuby::cuda {
namespace {

constexpr std::size_t kLongestQuotedLog = 2000;

// All that the compiled code depends on.
std::string cache_key(const Source& source) {
  std::string key = text(compiler().version(), " sm_", source.architecture);
  for (const std::string& option : source.options) key += " " + option;
  for (const SourceFile& header : source.headers) {
    key += text("\n", header.name, " ", std::hash<std::string>{}(header.text));
  }
  return key + "\n" + source.main.text;
}

}  // namespace

std::shared_ptr<const Library> Builder::build(Source source, Card& card, const CallContext& caller,
                                              v1::TaskResult& report) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = loaded_.find(source.main.text);
    if (auto library = found == loaded_.end() ? nullptr : found->second.lock()) return library;
  }
  source.architecture = architecture_;
  const std::string image = image_of(source, report);
  caller.throw_if_stopped();

  const auto library = std::make_shared<Library>();
  library->module = card.trimming([&] { return card.context().load(image); });
  // The kernels are extern "C", so their names need no lowering.
  for (const std::string& name : source.kernels) {
    const std::string plain = name.substr(name.rfind(':') + 1);
    library->kernels.push_back(card.trimming([&] { return &library->module->function(plain); }));
  }

  const std::lock_guard lock(mutex_);
  std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
  loaded_[source.main.text] = library;
  return library;
}

std::string Builder::image_of(const Source& source, v1::TaskResult& report) const {
  const std::string key = cache_key(source);
  if (std::optional<std::string> cached = disk_cache_.find(key)) return std::move(*cached);

  const auto start = std::chrono::steady_clock::now();
  Compilation compilation = compiler().compile(source);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!compilation.succeeded) {
    throw Error(ErrorKind::kDevice,
                text(compiler().version(), " failed on a kernel for sm_", source.architecture,
                     ":\n", compilation.log.substr(0, kLongestQuotedLog)));
  }
  report.set_compilations(report.compilations() + 1);
  report.set_compile_seconds(report.compile_seconds() + elapsed.count());
  disk_cache_.add(key, compilation.image);
  return std::move(compilation.image);
}

}  // namespace pararuby::cuda
