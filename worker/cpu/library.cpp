#include "worker/cpu/library.h"

#include <dlfcn.h>

#include <mutex>
#include <utility>

#include "worker/error.h"
#include "worker/fork_safe_mutex.h"

namespace pararuby::cpu {
namespace {

// Keeps a fork from catching the dynamic loader halfway.
class LoaderLock {
 public:
  LoaderLock() : lock_(state().mutex) {
    // Kernels find these in the global scope, since linking to them adds 20 ms to each compilation.
    if (std::exchange(state().has_math_libraries, true)) return;
    for (const char* name : {"libm.so.6", "libmvec.so.1"}) dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
  }

 private:
  struct State {
    ForkSafeMutex mutex;
    bool has_math_libraries = false;
  };

  static State& state() {
    static auto* const instance = new State;
    return *instance;
  }

  std::lock_guard<ForkSafeMutex> lock_;
};

}  // namespace

Library::Library(const std::filesystem::path& file) {
  const LoaderLock lock;
  handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    throw Error(ErrorKind::kDevice, std::string("cannot load a compiled kernel: ") + dlerror());
  }
}

Library::~Library() {
  const LoaderLock lock;
  dlclose(handle_);
}

void* Library::symbol(const char* name) const {
  const LoaderLock lock;
  void* const found = dlsym(handle_, name);
  if (found == nullptr) {
    throw Error(ErrorKind::kDevice, std::string("a compiled kernel lacks its function ") + name);
  }
  return found;
}

bool has_math_symbol(const std::string& name) {
  const LoaderLock lock;
  return dlsym(RTLD_DEFAULT, name.c_str()) != nullptr;
}

}  // namespace pararuby::cpu
