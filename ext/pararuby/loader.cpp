// What Ruby requires. Ruby makes the symbols of an extension and of all its libraries global, where
// they would clash with those of other gems, so this one has none and loads the real extension.
#include <ruby.h>

#include "ext/pararuby/private_library.h"

namespace {

void* load_extension() {
  const std::string path =
      pararuby::beside(reinterpret_cast<void*>(&load_extension), "pararuby.so");
  return pararuby::load_privately(path, "Init_pararuby");
}

}  // namespace

extern "C" void Init_loader() {
  void* const init = load_extension();
  if (init == nullptr) rb_loaderror("%s", dlerror());
  reinterpret_cast<void (*)()>(init)();
}
