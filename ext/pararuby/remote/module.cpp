#include "ext/pararuby/remote/module.h"

#include <dlfcn.h>

#include <atomic>

#include "ext/pararuby/private_library.h"

namespace pararuby::remote {
namespace {

Module* load_module() {
  void* entry = load_privately(beside(reinterpret_cast<void*>(&load_module), "libpararuby_grpc.so"),
                               "pararuby_remote_module");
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
