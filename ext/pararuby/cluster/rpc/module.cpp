#include "ext/pararuby/cluster/rpc/module.h"

#include <dlfcn.h>

#include <atomic>
#include <string>

#include "ext/pararuby/private_library.h"

namespace pararuby::remote {
namespace {

// Two versions of gRPC share their singletons even under RTLD_DEEPBIND, and then crash.
void refuse_another_grpc() {
  void* const version_of =
      dlsym(dlopen(nullptr, RTLD_NOW), PARARUBY_VENDOR_PREFIX "grpc_version_string");
  if (version_of == nullptr) return;
  const std::string version = reinterpret_cast<const char* (*)()>(version_of)();
  if (version == PARARUBY_GRPC_CORE) return;
  throw Error(ErrorKind::kConnection,
              "this process has loaded gRPC's core " + version +
                  ", which cannot run beside the " PARARUBY_GRPC_CORE
                  " that ParaRuby was built with; build both with the same gRPC to use workers");
}

Module* load_module() {
  refuse_another_grpc();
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
