// Running other programs.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "support/call_context.h"

namespace pararuby {

// This process's variables, each as NAME=VALUE. It is a copy, since Ruby may change them under
// other threads.
std::vector<std::string> copy_environment();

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

inline constexpr std::chrono::seconds kLongestCompilation{300};

// Runs a program to its end, with all that it prints going to `log`. If the caller stops, kills it
// and what it started, and throws kCancelled. Past the limit it does the same, with kDevice.
//
// Returns false if it is known to have failed. A host that ignores SIGCHLD or reaps every child
// leaves no status to read, so true proves nothing: look at what the program made.
bool run_process(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment, const std::filesystem::path& log,
                 const CallContext& caller, std::chrono::seconds limit = kLongestCompilation);

}  // namespace pararuby
