#include "ext/pararuby/remote/module.h"

#include <dlfcn.h>

#include <atomic>

namespace pararuby::remote {
namespace {

Module* load_module() {
  // It lies beside the library that holds this code.
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_module), &self);
  std::string path = self.dli_fname;
  path.replace(path.rfind('/') + 1, std::string::npos, "libpararuby_grpc.so");

  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = library == nullptr ? nullptr : dlsym(library, "pararuby_remote_module");
  if (entry == nullptr) {
    throw Error(ErrorKind::kConnection, std::string("cannot load the gRPC client: ") + dlerror());
  }
  return reinterpret_cast<Module* (*)()>(entry)();
}

}  // namespace

Module& module() {
  // Loading twice is harmless, whereas a static's guard could be inherited locked by a child.
  static std::atomic<Module*> loaded = nullptr;
  if (loaded == nullptr) loaded = load_module();
  return *loaded;
}

}  // namespace pararuby::remote
