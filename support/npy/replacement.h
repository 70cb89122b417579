#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "support/call_context.h"
#include "support/npy/descriptor.h"

namespace pararuby::npy {

// New contents for a file, which take its place all at once or not at all. They keep its
// permissions, and a symbolic link to it stays a link. Each step throws FileError.
class Replacement {
 public:
  explicit Replacement(std::string path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  void append(std::span<const std::byte> bytes);
  void commit(const CallContext& caller);

 private:
  void find_target();
  void create_temporary(unsigned mode);

  std::string path_;
  Descriptor folder_;
  std::string target_;  // the path with its last links followed
  std::string name_;    // the target's, within the folder
  std::string temporary_name_;
  Descriptor temporary_;
};

}  // namespace pararuby::npy
