#include "support/environment.h"

#include <dlfcn.h>

namespace pararuby {

std::vector<std::string> copy_environment() {
  std::vector<std::string> copy;
  // The program may have its own copy of `environ`, which RTLD_DEEPBIND would pass over.
  char** const entries = *static_cast<char***>(dlsym(dlopen(nullptr, RTLD_NOW), "environ"));
  for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
    copy.emplace_back(*entry);
  }
  return copy;
}

}  // namespace pararuby
