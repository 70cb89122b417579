// Loads the library's own shared objects apart from whatever else the process has loaded.
#pragma once

#include <dlfcn.h>

#include <string>

#include "support/beside.h"

namespace pararuby {

// Every libprotobuf has the same names for its symbols, so one that the process has made global
// would get the calls that are meant for ours.
inline bool has_foreign_protobuf() {
  constexpr const char* kSymbol = PARARUBY_VENDOR_PREFIX "_ZTIN6google8protobuf11MessageLiteE";
  const void* const global = dlsym(dlopen(nullptr, RTLD_NOW), kSymbol);
  if (global == nullptr) return false;
  void* const ours = dlopen("libpararuby_proto.so", RTLD_NOW | RTLD_NOLOAD);
  return ours == nullptr || dlsym(ours, kSymbol) != global;
}

// A symbol of a library that stays loaded, and adds nothing to the global scope. If it is null,
// dlerror says why. Sanitizers refuse RTLD_DEEPBIND, so that is used only when it has to be.
// The library must be linked with allocator.cpp.
inline void* load_privately(const std::string& path, const char* symbol) {
  const int binding = has_foreign_protobuf() ? RTLD_DEEPBIND : 0;
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | binding);
  return library == nullptr ? nullptr : dlsym(library, symbol);
}

}  // namespace pararuby
