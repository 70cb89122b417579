#pragma once

#include <span>
#include <string_view>

namespace pararuby::emit {

struct EmbeddedFile {
  std::string_view path;  // as an #include spells it
  std::string_view contents;
};

// The headers in kernels/, which the build turns into text inside the worker.
std::span<const EmbeddedFile> embedded_files();

}  // namespace pararuby::emit
