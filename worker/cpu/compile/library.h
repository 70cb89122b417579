#pragma once

#include <filesystem>
#include <string>

namespace pararuby::cpu {

// A compiled kernel, loaded into the process.
class Library {
 public:
  // Throws kDevice. The file may be removed afterwards, but its name must never be used again.
  explicit Library(const std::filesystem::path& file);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // Throws kDevice if there is none of that name.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_;
};

// Lets kernels call the functions of one of the libraries in worker/cpu/math, and of the C
// library's libm. Throws kDevice.
void load_math_library(const std::string& name);

}  // namespace pararuby::cpu
