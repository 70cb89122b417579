#pragma once

#include <dlfcn.h>

#include <string>

namespace pararuby {

// The path of a file beside the shared object that holds `code`.
inline std::string beside(void* code, const std::string& name) {
  Dl_info self{};
  dladdr(code, &self);
  const std::string path = self.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + name;
}

}  // namespace pararuby
