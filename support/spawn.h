#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace pararuby {

struct Child {
  std::vector<std::string> command;
  std::vector<std::string> environment;  // NAME=VALUE
  std::filesystem::path log{};           // takes all that it prints; if empty, it prints as we do
  std::vector<int> descriptors{};        // stay open in it, under the same numbers
};

// Starts a program without forking this process, or throws kDevice. The child gets a process group
// of its own, so that a terminal's Ctrl-C is the host's to handle and one signal ends all of it. It
// inherits none of the host's ways with signals.
pid_t spawn(const Child& child);

}  // namespace pararuby
