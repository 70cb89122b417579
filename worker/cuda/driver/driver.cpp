#include "worker/cuda/driver/driver.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>

#include "support/beside.h"

namespace pararuby::cuda {
namespace {

std::string module_path() {
  if (std::string chosen = chosen_module(); !chosen.empty()) return chosen;
  return beside(reinterpret_cast<void*>(&module_path), "libpararuby_cuda.so");
}

Vendor* load_vendor() {
  void* library = dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = library == nullptr ? nullptr : dlsym(library, "pararuby_cuda_vendor");
  if (entry == nullptr) {
    throw DriverError(ErrorKind::kDevice, std::string("cannot load the CUDA module: ") + dlerror());
  }
  return reinterpret_cast<Vendor* (*)()>(entry)();
}

Vendor& vendor() {
  // Loading twice is harmless, whereas a static's guard could be inherited locked by a child.
  static std::atomic<Vendor*> loaded = nullptr;
  if (loaded == nullptr) loaded = load_vendor();
  return *loaded;
}

}  // namespace

std::string chosen_module() {
  const char* const chosen = std::getenv("PARARUBY_CUDA_DRIVER");
  return chosen == nullptr ? "" : chosen;
}

Compiler& compiler() { return vendor().compiler(); }
Driver& driver() { return vendor().driver(); }

}  // namespace pararuby::cuda
