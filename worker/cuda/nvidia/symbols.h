#pragma once

#include <dlfcn.h>

#include <string>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/nvidia/declarations.h"

// Declares a member that points at a library's function, given a member `symbols` before it.
#define PARARUBY_ENTRY_POINT(name) \
  decltype(&nvidia::name) name = symbols.find<decltype(&nvidia::name)>(#name)  // NOLINT

namespace pararuby::cuda::nvidia {

struct Symbols {
  template <class Pointer>
  Pointer find(const char* name) const {
    void* symbol = dlsym(library, name);
    if (symbol == nullptr) {
      throw DriverError(ErrorKind::kDevice, part + " has no " + name + "; " + fix);
    }
    return reinterpret_cast<Pointer>(symbol);
  }

  void* library;
  std::string part;
  std::string fix;
};

// "13.0" for 13000.
inline std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace pararuby::cuda::nvidia
