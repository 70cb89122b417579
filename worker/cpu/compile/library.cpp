#include "worker/cpu/compile/library.h"

#include <dlfcn.h>

#include <mutex>

#include "support/beside.h"
#include "support/error.h"
#include "support/fork_safe_mutex.h"

namespace pararuby::cpu {
namespace {

// Keeps a fork from catching the dynamic loader halfway.
std::lock_guard<ForkSafeMutex> lock_loader() {
  static auto* const mutex = new ForkSafeMutex;
  return std::lock_guard(*mutex);
}

void* open_library(const std::filesystem::path& file, int scope) {
  const auto lock = lock_loader();
  void* const handle = dlopen(file.c_str(), RTLD_NOW | scope);
  if (handle == nullptr) {
    throw Error(ErrorKind::kDevice, std::string("cannot load a compiled kernel: ") + dlerror());
  }
  return handle;
}

}  // namespace

Library::Library(const std::filesystem::path& file) : handle_(open_library(file, RTLD_LOCAL)) {}

Library::~Library() {
  const auto lock = lock_loader();
  dlclose(handle_);
}

void* Library::symbol(const char* name) const {
  const auto lock = lock_loader();
  void* const found = dlsym(handle_, name);
  if (found == nullptr) {
    throw Error(ErrorKind::kDevice, std::string("a compiled kernel lacks its function ") + name);
  }
  return found;
}

// Kernels find them in the global scope, since linking adds 20 ms to each compilation.
void load_math_library(const std::string& name) {
  open_library("libm.so.6", RTLD_GLOBAL);
  if (name.empty()) return;
  const std::string file = "libpararuby_math_" + name + ".so";
  open_library(beside(reinterpret_cast<void*>(&open_library), file), RTLD_GLOBAL);
}

}  // namespace pararuby::cpu
